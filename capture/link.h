/* SPDX-License-Identifier: MIT */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * What a PC and a board say to each other over one ssh session. A message is
 * its kind in one byte, its size in four with the highest first, and its bytes.
 * Numbers in a message are decimal text, and each text ends with a NUL.
 */

/* The board's first line. Both ends must be of one release. */
#define LINK_GREETING "vivscope " VIVSCOPE_VERSION " link 1"
#define LINK_CHUNK_BYTES 4096U /* which a pipe with room takes at once */
#define LINK_MAX_WATCHED 8U
#define LINK_DEFAULT_SILENCE_S 20

enum link_kind {
	LINK_PING, /* the board answers each with one of its own */

	/* From the PC. */
	LINK_SILENCE,  /* the seconds after which the link counts as lost */
	LINK_VARIABLE, /* NAME=VALUE */
	/* A bit for each standard stream that is a terminal; the arguments. */
	LINK_RUN,
	LINK_INPUT,    /* the next waits for LINK_TAKEN; an empty one ends it */
	LINK_SIGNAL,   /* its number */
	LINK_KEY,      /* the same, for a signal from the keyboard */
	LINK_WINDOW,   /* rows, columns */
	LINK_ASK_FILE, /* path, build id, the size that it must exceed */

	/* From the board. */
	LINK_TAKEN,
	LINK_STDOUT,
	LINK_STDERR,
	LINK_TERMINAL,
	LINK_BLOCKS, /* whole blocks of a recording, or one save */
	LINK_LAST_BLOCKS,
	LINK_ENDED,     /* the wait status */
	LINK_FILE_SIZE, /* 0 if there is no such file */
	LINK_FILE,      /* its next bytes; an empty one ends it */
};

struct link_message {
	enum link_kind kind;
	char *bytes; /* until the next call on the link */
	size_t size;
};

struct link {
	int in_fd;          /* neither blocks */
	int out_fd;         /* -1 for a link that only listens */
	int64_t silence_ns; /* after which it is lost; 0 for never */
	bool pings;
	bool is_lost;
	bool fell_silent;

	char *inbox;
	size_t inbox_capacity;
	size_t inbox_bytes;
	size_t taken_bytes;
	bool is_sending;
	int64_t heard_ns;
	int64_t pinged_ns;
};

void link_init(struct link *link, int in_fd, int out_fd);
void link_finish(struct link *link);

/**
 * Waits for news on the link or on `watched`, at most `timeout_ms` unless that
 * is -1, and keeps the link alive. A lost link is no longer waited for.
 */
void link_wait(struct link *link, struct pollfd *watched, size_t count,
	       int timeout_ms);

/** Reads what has come, without waiting. False if there was nothing. */
bool link_read(struct link *link);

/** False if no whole message has come. */
bool link_next(struct link *link, struct link_message *message);

/** For what is said before the messages begin. The line is without its end. */
char *link_next_line(struct link *link);
void link_write(struct link *link, const void *bytes, size_t size);

/** These wait for room. On a lost link they do nothing. */
void link_send(struct link *link, enum link_kind kind, const void *bytes,
	       size_t size);
void link_send_number(struct link *link, enum link_kind kind, int64_t number);

/** Takes the next text off a message. NULL at its end. */
char *link_take_text(struct link_message *message);
int64_t link_take_number(struct link_message *message);
