/* outlet.hpp: a sender moves from the receiver's inbox to a ring and back, while another stays. The receiver, which
 * looks at its channels in any order, must get each sender's packets in order. */
#define PACKETS 4
#define OPEN_RING 255
#define CLOSE_RING 254

chan inbox = [2] of { byte, byte };
chan ring = [2] of { byte, byte };
bool reads_ring, is_held;

active [2] proctype sender() {
  byte number;
  bool has_ring;
  do
  :: number == PACKETS -> break
  :: number < PACKETS && !has_ring -> inbox ! _pid, number; number++
  :: number < PACKETS && has_ring -> ring ! _pid, number; number++
  :: number < PACKETS && !is_held && _pid == 0 ->
    is_held = true;
#if FLAW == 1
    reads_ring = true;  /* announced on the side */
#else
    inbox ! _pid, OPEN_RING;
#endif
    has_ring = true
  :: number < PACKETS && has_ring -> inbox ! _pid, CLOSE_RING; has_ring = false
  od
}

active proctype receiver() {
  byte due[2], from, number;
  do
  :: due[0] == PACKETS && due[1] == PACKETS -> break
  :: inbox ? from, number ->
    if
    :: number == OPEN_RING -> reads_ring = true
    :: number == CLOSE_RING ->
#if FLAW != 2  /* the ring is not emptied first */
      do
      :: nempty(ring) -> ring ? from, number; assert(number == due[from]); due[from]++
      :: empty(ring) -> break
      od;
#endif
      reads_ring = false;
      is_held = false
    :: else -> assert(number == due[from]); due[from]++
    fi
  :: reads_ring && nempty(ring) -> ring ? from, number; assert(number == due[from]); due[from]++
  od
}
