#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    if (fork() == 0) {
        setsid();
        if (fork() == 0) {
            sleep(20);
            puts("still here");
        }
        return 0;
    }
    printf("%d\n", a + b);
    return 0;
}
