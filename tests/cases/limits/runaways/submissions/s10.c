#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    if (fork() == 0)
        printf("%d\n", a + b);
    return 0;
}
