/* doorbell.hpp and messaging/back_off.cpp: two threads of a rank sleep on one bell, each for work from another rank.
 * A ringer has no fence, so its store may become visible long after it has looked at the bell. Only a sleeper's first
 * sleep is limited here, and that is taken to outlast a store's delay. No sleeper may be left asleep. */
#define ARMED 1

byte state, sleepers;
bool work[2], is_delayed[2], is_asleep[2];

active [2] proctype ringer() {
  byte seen;
  is_delayed[_pid] = true;
  if
  :: true                               /* a message always looks at the bell */
  :: sleepers != 0                      /* a post on a board does so only if somebody sleeps */
  :: sleepers == 0 -> goto finished
  fi;
  seen = state;
  if
  :: atomic { (seen & ARMED) && state == seen -> state++ }
     d_step { is_asleep[0] = false; is_asleep[1] = false }
  :: else
  fi;
finished:
  skip
}

active [2] proctype store_buffer() {
  atomic { is_delayed[_pid - 2] -> work[_pid - 2] = true; is_delayed[_pid - 2] = false }
}

active [2] proctype sleeper() {
  byte self = _pid - 4, ticket;
  bool is_first;
  do
  :: work[self] -> break
  :: else ->
    sleepers++;
    d_step { state = state | ARMED; ticket = state; is_first = FLAW != 1 }
    do
    :: work[self] -> break
    :: else ->
      is_asleep[self] = state == ticket;  /* the futex compares and sleeps in one step */
      if
      :: !is_asleep[self]
      :: atomic { is_first && !is_delayed[0] && !is_delayed[1] -> is_asleep[self] = false; is_first = false }
      fi;
      if
      :: state != ticket -> break
      :: else
      fi
    od;
    sleepers--
  od
}
