// What the audit library has in place of libc.
#pragma once

#include <linux/limits.h>
#include <sys/syscall.h>

#include "redirect/sonames.hpp"

namespace weft::redirect {

template <class First = long, class Second = long, class Third = long, class Fourth = long, class Fifth = long>
long system_call(long number, First first = 0, Second second = 0, Third third = 0, Fourth fourth = 0, Fifth fifth = 0) {
  const long words[] = {(long)first, (long)second, (long)third, (long)fourth, (long)fifth};
#if defined(__x86_64__)
  register long r10 asm("r10") = words[3], r8 asm("r8") = words[4], r9 asm("r9") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number, x0 asm("x0") = words[0], x1 asm("x1") = words[1], x2 asm("x2") = words[2];
  register long x3 asm("x3") = words[3], x4 asm("x4") = words[4], x5 asm("x5") = 0;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#else
#error "system_call is not written for this processor"
#endif
}

// A string that drops what does not fit.
template <long capacity = PATH_MAX>
struct Text {
  char letters[capacity];
  long size;

  Text& operator<<(char letter) {
    if (size + 1 < capacity) letters[size++] = letter;
    letters[size] = '\0';
    return *this;
  }
  Text& operator<<(const char* more) {
    while (*more) *this << *more++;
    return *this;
  }
  Text& operator<<(unsigned long number) {
    if (number >= 10) *this << number / 10;
    return *this << static_cast<char>('0' + number % 10);
  }
};

inline const char* variable(char** environment, const char* name) {
  for (; *environment; ++environment)
    if (const char* rest = after_prefix(*environment, name); rest && *rest == '=') return rest + 1;
  return "";
}

}  // namespace weft::redirect
