/* mailbox.h - the one way for a thread to have something done on another thread's loop. */
#pragma once

struct event_base;
struct mailbox;

typedef void mailbox_fn(void *arg);

/* Borrows `base`. */
struct mailbox *mailbox_new(struct event_base *base);

/* Any thread may post. Letters run on the mailbox's loop, in order. */
void mailbox_post(struct mailbox *mailbox, mailbox_fn *run, void *arg);

/* Runs the letters that are left. Nobody may post any more. Accepts NULL. */
void mailbox_free(struct mailbox *mailbox);
