#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *rest(void *unused)
{
    sleep(60);
    return unused;
}

int main(void)
{
    int a, b;
    scanf("%d %d", &a, &b);
    pthread_t thread;
    for (int i = 0; i < 200; i++)
        if (pthread_create(&thread, NULL, rest, NULL))
            return 1;
    printf("%d\n", a + b);
    return 0;
}
