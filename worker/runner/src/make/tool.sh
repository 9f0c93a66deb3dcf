# The end of each script that stands in for a compiler or for ar. The lines before it define the function `real`.
# It logs a call that succeeds, with the checksums of the files before and after it. See calls.rs.

output=a.out previous= implied=
for word; do
    case $previous in -o) output=$word ;; esac
    case $word in -o?*) output=${word#-o} ;; esac
    previous=$word
done

before=$(
    exec </dev/null 2>&1
    cksum -- "$@"
    find "$PROOFMARK/work" "$PROOFMARK/lib" -type f \( -name '*.[cha]' -o -name '*.inc' -o -name '*.def' -o -name '*.so' \) \
        -exec cksum {} +
)
real "$@" || exit

case " $* " in
*" -c "*) [ "$output" = a.out ] && implied='*.o' ;;
*) case ${0##*/} in ar | ranlib) ;; *) chmod +x "$output" ;; esac ;;
esac
# shellcheck disable=SC2086
after=$(cksum -- "$@" "$output" $implied </dev/null 2>&1)
# One write, so that the calls of a parallel make do not mix.
printf '%s\0' "${0##*/}" "$PWD" "$before" "$after" "$#" "$@" >"$PROOFMARK/call-$$"
cat "$PROOFMARK/call-$$" >>"$PROOFMARK/calls"
exec rm "$PROOFMARK/call-$$"
