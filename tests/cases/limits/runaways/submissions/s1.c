#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    for (int i = 0; i < 8; i++)
        fork();
    sleep(60);
    return 0;
}
