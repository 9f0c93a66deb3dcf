#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    int ends[2];
    pipe(ends);
    fork();
    alarm(60);
    read(ends[0], &a, sizeof a);
    printf("%d\n", a + b);
    return 0;
}
