#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    fork();
    kill(0, SIGKILL);
    printf("%d\n", a + b);
    return 0;
}
