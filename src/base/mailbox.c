#include "base/mailbox.h"

#include <event2/event.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"

struct letter {
    mailbox_fn *run;
    void *arg;
    struct letter *prev, *next;
};

struct mailbox {
    pthread_mutex_t lock;
    struct letter *letters;
    int bell;
    struct event *rung;
};

static void run_letters(evutil_socket_t bell, UNUSED short what, void *arg)
{
    struct mailbox *mailbox = arg;
    eventfd_t rings;
    eventfd_read(bell, &rings);

    pthread_mutex_lock(&mailbox->lock);
    struct letter *letters = mailbox->letters, *letter, *next;
    mailbox->letters = NULL;
    pthread_mutex_unlock(&mailbox->lock);

    DL_FOREACH_SAFE(letters, letter, next) {
        letter->run(letter->arg);
        free(letter);
    }
}

struct mailbox *mailbox_new(struct event_base *base)
{
    struct mailbox *mailbox = NEW(struct mailbox);
    pthread_mutex_init(&mailbox->lock, NULL);
    mailbox->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    mailbox->rung = event_new(base, mailbox->bell, EV_READ | EV_PERSIST, run_letters, mailbox);
    CHECK(mailbox->bell >= 0 && mailbox->rung && event_add(mailbox->rung, NULL) == 0);
    return mailbox;
}

void mailbox_post(struct mailbox *mailbox, mailbox_fn *run, void *arg)
{
    struct letter *letter = NEW(struct letter);
    *letter = (struct letter){.run = run, .arg = arg};
    pthread_mutex_lock(&mailbox->lock);
    DL_APPEND(mailbox->letters, letter);
    eventfd_write(mailbox->bell, 1);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_free(struct mailbox *mailbox)
{
    if (!mailbox)
        return;
    run_letters(mailbox->bell, EV_READ, mailbox);
    event_free(mailbox->rung);
    close(mailbox->bell);
    pthread_mutex_destroy(&mailbox->lock);
    free(mailbox);
}
