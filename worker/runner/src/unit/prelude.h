/* Precedes each source of unit/. It includes no header, since a source may still define a feature macro. */

struct _IO_FILE;

int proofmark_unit_printf(const char *, ...);
int proofmark_unit_fprintf(struct _IO_FILE *, const char *, ...);
int proofmark_unit_dprintf(int, const char *, ...);
int proofmark_unit_vprintf(const char *, __builtin_va_list);
int proofmark_unit_vfprintf(struct _IO_FILE *, const char *, __builtin_va_list);
int proofmark_unit_puts(const char *);
int proofmark_unit_fputs(const char *, struct _IO_FILE *);
int proofmark_unit_putchar(int);
int proofmark_unit_putc(int, struct _IO_FILE *);
int proofmark_unit_fputc(int, struct _IO_FILE *);
__SIZE_TYPE__ proofmark_unit_fwrite(const void *, __SIZE_TYPE__, __SIZE_TYPE__, struct _IO_FILE *);
long proofmark_unit_write(int, const void *, __SIZE_TYPE__);

void proofmark_unit_TEST_IGNORE(void);
/* Takes Unity's two flags after a test. */
void proofmark_unit_conclude(int has_failed, int is_ignored);
