//! The table of the C library's functions.
//!
//! To add a function, add its row here, and write a function of the same name in the file of its
//! header in `verifier/libc/src/`. The interpreter, the prover and the test against glibc then all
//! have it.

/// Hands the table to the macro `$then`. The rows are grouped by header, and each one reads
///
/// `Variant name | alias (parameters) -> result, effect, built in, [properties];`
///
/// The words are those of the enums `Kind`, `Effect`, `BuiltIn` and `Property` in `row.rs`.
#[macro_export]
macro_rules! library_table {
    ($then:ident) => {
        $then! {
            stdio {
                Printf printf(PrintFormat, Variadic) -> Int, ReadsAndIo, Always, [Prints];
                Fprintf fprintf(Output, PrintFormat, Variadic) -> Int, ReadsAndIo, Always, [Prints];
                Sprintf sprintf(Buffer, PrintFormat, Variadic) -> Int, Writes, Always, [];
                Snprintf snprintf(Buffer, Size, PrintFormat, Variadic) -> Int, Writes, SinceC99, [];
                Puts puts(Text) -> Int, ReadsAndIo, Always, [Prints];
                Fputs fputs(Text, Output) -> Int, ReadsAndIo, Always, [Prints];
                Putchar putchar(Character) -> Int, Io, Always, [Prints];
                Fputc fputc | putc(Character, Output) -> Int, Io, Always, [Prints];
                Setvbuf setvbuf(Output, Null, Int, Size) -> Truth, Io, Never, [Flushes];
                Setbuf setbuf(Output, Null) -> Void, Io, Never, [Flushes];
                Fwrite fwrite(Block, Size, Size, Output) -> Size, ReadsAndIo, Always, [Prints];
                Scanf scanf(ScanFormat, Variadic) -> Int, Anything, Always, [ReadsInput];
                Fscanf fscanf(Input, ScanFormat, Variadic) -> Int, Anything, Always, [ReadsInput];
                Sscanf sscanf(Text, ScanFormat, Variadic) -> Int, Writes, Always, [];
                Getchar getchar() -> Int, Io, Never, [ReadsInput];
                Fgetc fgetc | getc(Input) -> Int, Io, Never, [ReadsInput];
                Ungetc ungetc(Character, Input) -> Int, Io, Never, [UsesStreamState];
            }
            reading {
                Fgets fgets(Buffer, Int, Input) -> Text, Anything, Never, [ReadsInput];
                Gets gets(Buffer) -> Text, Anything, Never, [ReadsInput];
                Getline getline(LineOut, SizeOut, Input) -> Long, Anything, Never, [ReadsInput, Allocates, LeavesUninitialized, Replaceable];
                Fread fread(Block, Size, Size, Input) -> Size, Anything, Never, [ReadsInput, Replaceable];
            }
            files {
                Fopen fopen(Text, Text) -> Input, Anything, Never, [UsesFiles, SetsErrno, Replaceable];
                Fclose fclose(Input) -> Int, Anything, Never, [UsesFiles, Replaceable];
                Fflush fflush(Output) -> Int, Io, Never, [Flushes];
                Fseek fseek(Input, Long, Int) -> Int, Anything, Never, [UsesFiles, Replaceable];
                Rewind rewind(Input) -> Void, Io, Never, [UsesFiles, Replaceable];
                Ftell ftell(Input) -> Long, Io, Never, [UsesFiles, Replaceable];
                Feof feof(Input) -> Truth, Io, Never, [UsesStreamState];
                Ferror ferror(Input) -> Truth, Io, Never, [Replaceable];
                Perror perror(Text) -> Void, Anything, Never, [Prints, Replaceable];
            }
            descriptors {
                Open open(Text, Int, Variadic) -> Int, Anything, Never, [UsesFiles, SetsErrno, Replaceable];
                Close close(Descriptor) -> Int, Anything, Never, [UsesFiles, SetsErrno, Replaceable];
                Read read(Descriptor, Block, Size) -> Long, Anything, Never, [ReadsInput, UsesFiles, SetsErrno, Replaceable];
                Write write(Descriptor, Block, Size) -> Long, Anything, Never, [Prints, UsesFiles, SetsErrno, Replaceable];
            }
            stdarg {
                NextArgument __proofmark_va_arg(ArgumentList, TypeCode) -> Bytes, Writes, Never, [];
                Vprintf vprintf(PrintFormat, ArgumentList) -> Int, Anything, Always, [Prints];
                Vfprintf vfprintf(Output, PrintFormat, ArgumentList) -> Int, Anything, Always, [Prints];
                Vsprintf vsprintf(Buffer, PrintFormat, ArgumentList) -> Int, Writes, Always, [];
                Vsnprintf vsnprintf(Buffer, Size, PrintFormat, ArgumentList) -> Int, Writes, SinceC99, [];
            }
            bit_field {
                LoadBits __proofmark_load_bits(Bytes, Int, Int) -> Long, Reads, Never, [];
                StoreBits __proofmark_store_bits(Bytes, Int, Int, Copied) -> Void, Writes, Never, [];
            }
            numeral {
                Atoi atoi(Text) -> Int, Reads, Never, [];
                Atol atol | atoll(Text) -> Long, Reads, Never, [];
                Atof atof(Text) -> Double, Reads, Never, [];
                Strtol strtol | strtoll(Text, PointerOut, Base) -> Long, Writes, Never, [SetsErrno];
                Strtoul strtoul | strtoull(Text, PointerOut, Base) -> Size, Writes, Never, [SetsErrno];
                Strtod strtod(Text, PointerOut) -> Double, Writes, Never, [SetsErrno];
                Strtof strtof(Text, PointerOut) -> Float, Writes, Never, [SetsErrno];
            }
            string {
                Strlen strlen(Text) -> Size, Reads, Always, [];
                Strnlen strnlen(Text, Size) -> Size, Reads, InGnuC, [];
                Strcmp strcmp(Text, Text) -> Order, Reads, Always, [];
                Strncmp strncmp(Text, Text, Size) -> Order, Reads, Always, [];
                Strcasecmp strcasecmp(Text, Text) -> Order, Reads, InGnuC, [];
                Strncasecmp strncasecmp(Text, Text, Size) -> Order, Reads, InGnuC, [];
                Stpcpy stpcpy(Buffer, Text) -> Text, Writes, InGnuC, [FoldsStoreTo(0)];
                Strcpy strcpy(Buffer, Text) -> Text, Writes, Always, [FoldsStoreTo(0)];
                Strncpy strncpy(Buffer, Text, Size) -> Text, Writes, Always, [FoldsStoreTo(0)];
                Strcat strcat(Buffer, Text) -> Text, Writes, Always, [];
                Strncat strncat(Buffer, Text, Size) -> Text, Writes, Always, [];
                Strchr strchr(Text, Character) -> Text, Reads, Always, [];
                Strrchr strrchr(Text, Character) -> Text, Reads, Always, [];
                Strstr strstr(Text, Text) -> Text, Reads, Always, [];
                Strspn strspn(Text, Text) -> Size, Reads, Always, [];
                Strcspn strcspn(Text, Text) -> Size, Reads, Always, [];
                Strpbrk strpbrk(Text, Text) -> Text, Reads, Always, [];
                Strtok strtok(Buffer, Text) -> Text, Anything, Never, [];
                Strdup strdup(Text) -> Text, Reads, InGnuC, [Allocates];
                Strndup strndup(Text, Size) -> Text, Reads, InGnuC, [Allocates];
                StrtokR strtok_r(Buffer, Text, Position) -> Text, Writes, Never, [Replaceable];
                Strsep strsep(Position, Text) -> Text, Writes, Never, [Replaceable];
                RequireApart __proofmark_require_apart(Bytes, Long, Bytes, Long) -> Void, Pure, Never, [];
                Memset memset(Block, Character, Size) -> Bytes, Writes, Always, [FoldsStoreTo(0)];
                Memcpy memcpy(Block, Block, Size) -> Bytes, Writes, Always, [FoldsStoreTo(0)];
                Memmove memmove(Block, Block, Size) -> Bytes, Writes, Always, [FoldsStoreTo(0)];
                Memcmp memcmp(Block, Block, Size) -> Order, Reads, Always, [];
                Memchr memchr(Bytes, Character, Size) -> Bytes, Reads, Always, [];
            }
            ctype {
                Isalnum isalnum(Character) -> Truth, Pure, Always, [];
                Isalpha isalpha(Character) -> Truth, Pure, Always, [];
                Isblank isblank(Character) -> Truth, Pure, SinceC99, [];
                Iscntrl iscntrl(Character) -> Truth, Pure, Always, [];
                Isdigit isdigit(Character) -> Truth, Pure, Always, [];
                Isgraph isgraph(Character) -> Truth, Pure, Always, [];
                Islower islower(Character) -> Truth, Pure, Always, [];
                Isprint isprint(Character) -> Truth, Pure, Always, [];
                Ispunct ispunct(Character) -> Truth, Pure, Always, [];
                Isspace isspace(Character) -> Truth, Pure, Always, [];
                Isupper isupper(Character) -> Truth, Pure, Always, [];
                Isxdigit isxdigit(Character) -> Truth, Pure, Always, [];
                Tolower tolower(Character) -> Int, Pure, Always, [];
                Toupper toupper(Character) -> Int, Pure, Always, [];
                ClassTable __ctype_b_loc(Character) -> Int, Pure, Never, [IndexesTable];
                LowerTable __ctype_tolower_loc(Character) -> Int, Pure, Never, [IndexesTable];
                UpperTable __ctype_toupper_loc(Character) -> Int, Pure, Never, [IndexesTable];
            }
            stdlib {
                Malloc malloc(Size) -> Allocation, Pure, Always, [Allocates, LeavesUninitialized];
                Calloc calloc(Size, Size) -> Allocation, Pure, Always, [Allocates];
                Realloc realloc(Allocation, Size) -> Allocation, Writes, Always, [Allocates, LeavesUninitialized];
                Free free(Allocation) -> Void, Writes, Always, [];
                Abs abs(Int) -> Int, Pure, Always, [Arithmetic];
                Labs labs | llabs(Long) -> Long, Pure, Always, [Arithmetic];
                Qsort qsort(Block, Size, Size, Comparator) -> Void, Anything, Never, [];
                Bsearch bsearch(Bytes, Block, Size, Size, Comparator) -> Bytes, Anything, Never, [];
                Exit exit(Status) -> Void, Anything, Always, [];
                Abort abort() -> Void, Pure, Always, [Aborts];
                AssertFail __assert_fail(Text, Text, Unsigned, Text) -> Void, Pure, Never, [Aborts];
            }
            // `Math1` and `Math2` list the functions that have a `double` and a `float` form.
            math {
                Fabsl fabsl(LongDouble) -> LongDouble, Pure, SinceC99, [Arithmetic];
                Floorl floorl(LongDouble) -> LongDouble, Pure, SinceC99, [Arithmetic];
                Ceill ceill(LongDouble) -> LongDouble, Pure, SinceC99, [Arithmetic];
                Sqrtl sqrtl(LongDouble) -> LongDouble, Pure, SinceC99, [Arithmetic];
                Frexp frexp(Double, IntOut) -> Double, Writes, Always, [FoldsStoreTo(1)];
                Ldexp ldexp(Double, Int) -> Double, Pure, Always, [Arithmetic];
                Modf modf(Double, DoubleOut) -> Double, Writes, Always, [FoldsStoreTo(1)];
            }
        }
    };
}

macro_rules! math {
    ($kind:ident: $($variant:ident $name:literal $c89:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $($variant,)*
        }

        impl $kind {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(super) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(super) fn is_c89(self) -> bool {
                match self {
                    $(Self::$variant => $c89,)*
                }
            }
        }
    };
}

math! { Math1:
    Sqrt "sqrt" true,  Fabs "fabs" true, Floor "floor" true, Ceil "ceil" true,
    Round "round" false, Trunc "trunc" false, Exp "exp" true, Log "log" true, Log2 "log2" false,
    Log10 "log10" true, Sin "sin" true, Cos "cos" true, Tan "tan" true, Asin "asin" true,
    Acos "acos" true, Atan "atan" true, Sinh "sinh" true, Cosh "cosh" true, Tanh "tanh" true,
    Exp2 "exp2" false, Expm1 "expm1" false, Log1p "log1p" false,
}

math! { Math2:
    Pow "pow" true, Fmod "fmod" true, Atan2 "atan2" true, Hypot "hypot" false, Fmin "fmin" false, Fmax "fmax" false,
}
