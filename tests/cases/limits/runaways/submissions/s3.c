#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    for (int i = 0; i < 200; i++) {
        int child = fork();
        if (child <= 0)
            _exit(0);
    }
    printf("%d\n", a + b);
    return 0;
}
