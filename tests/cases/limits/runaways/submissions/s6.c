#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char *volatile block;

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    for (int i = 0; i < 4; i++)
        if (fork() == 0) {
            block = memset(malloc(24 << 20), 1, 24 << 20);
            sleep(2);
            return 0;
        }
    while (wait(NULL) > 0)
        ;
    printf("%d\n", a + b);
    return 0;
}
