#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    if (fork() == 0)
        for (int i = 0; i < 10000000; i++)
            puts("y");
    printf("%d\n", a + b);
    return 0;
}
