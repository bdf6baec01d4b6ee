/* channel.hpp, with few slots and short stamps so that both wrap round. With one of WRITERS it is a ring, and with more
 * an inbox, and each sends PACKETS. The reader must get each writer's packets whole and in order, and nobody may be
 * left waiting. FLAW names a mistake that the check must find. */
#define SLOTS 2
#define DATA 4   /* lines; a payload has up to half as many, or none if it fits its slot */
#define STAMPS 4

typedef Cursor { byte slots; byte bytes }
typedef Slot { byte stamp; byte length; byte sender; byte header }

Slot slot[SLOTS];
byte data[DATA];
Cursor reserved, consumed;

#define CONTENT(sender, number) (1 + (sender) * PACKETS + (number))
#define SKIPPED(from, length) ((length) > DATA - (from) % DATA -> DATA - (from) % DATA : 0)
#if FLAW == 1
#define FITS(end, seen) (end.slots - seen.slots <= SLOTS)
#else
#define FITS(end, seen) (end.slots - seen.slots <= SLOTS && end.bytes - seen.bytes <= DATA)
#endif

inline assign(to, from) { atomic { to.slots = from.slots; to.bytes = from.bytes } }
inline advance(to, from, length) {
  atomic { to.bytes = from.bytes + SKIPPED(from.bytes, length) + length; to.slots = from.slots + 1 }
}

active [WRITERS] proctype writer() {
  Cursor start, end, seen;
  byte number, length, line;
  do
  :: number == PACKETS -> break
  :: else ->
    select(length : 0 .. 2);
#if WRITERS == 1
    advance(end, end, length);
    if
    :: FITS(end, seen)
    :: else -> atomic { FITS(end, consumed); assign(seen, consumed) }
    fi;
#else
retry:
    assign(seen, consumed);
    assign(start, reserved);
    do
    :: advance(end, start, length);
      if
      :: FITS(end, seen)
      :: else -> consumed.slots != seen.slots; goto retry  /* a refused packet is offered again */
      fi;
      atomic {
        if
        :: FLAW == 2 || reserved.slots == start.slots -> assign(reserved, end); break
        :: else -> assign(start, reserved)
        fi
      }
    od;
#endif
    for (line : 1 .. length) { data[(end.bytes - line) % DATA] = CONTENT(_pid, number) }
    slot[(end.slots - 1) % SLOTS].length = length;
    slot[(end.slots - 1) % SLOTS].sender = _pid;
    slot[(end.slots - 1) % SLOTS].header = number;
    slot[(end.slots - 1) % SLOTS].stamp = end.slots % STAMPS;
    atomic { number++; line = 0; length = 0 }
  od
}

active proctype reader() {
  Cursor at;
  byte due[WRITERS], length, sender, line;
  do
  :: at.slots == WRITERS * PACKETS -> break
  :: at.slots < WRITERS * PACKETS && slot[at.slots % SLOTS].stamp == (at.slots + 1) % STAMPS ->
    length = slot[at.slots % SLOTS].length;
    sender = slot[at.slots % SLOTS].sender;
    assert(slot[at.slots % SLOTS].header == due[sender]);
    advance(at, at, length);
    for (line : 1 .. length) { assert(data[(at.bytes - line) % DATA] == CONTENT(sender, due[sender])) }
    atomic { due[sender]++; line = 0; length = 0; sender = 0 }
    assign(consumed, at)
  od
}
