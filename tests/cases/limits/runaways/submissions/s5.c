#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    for (int i = 0; i < 4; i++)
        if (fork() == 0) {
            while (clock() < CLOCKS_PER_SEC * 0.4)
                ;
            return 0;
        }
    while (wait(NULL) > 0)
        ;
    printf("%d\n", a + b);
    return 0;
}
