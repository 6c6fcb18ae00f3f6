#include <typeinfo>
#include "check.h"

int trace;
int note(int digit) { return trace = trace * 10 + digit, digit; }
#define ORDER(expression, digits) trace = 0, (void)(expression); CHECK(trace == digits)
struct Cell {
  Cell(int = 0, int = 0) {}
  Cell& operator=(int) { return *this; }
  Cell& operator<<(int) { return *this; }
  Cell& operator[](int) { return *this; }
  void call(int) {}
} cell;
Cell& operator+=(Cell& target, int) { return target; }
Cell& get(int digit) { return note(digit), cell; }
struct Noisy { int digit; ~Noisy() { note(digit); } };
int numbers[3];

struct Top { int top = 1; virtual int id() { return 0; } virtual Top* self() { return this; } virtual ~Top() {} };
struct Left : virtual Top { int seen = id(); int id() override { return 1; } };
struct Right : virtual Top { int right = 2; int get() { return right; } };
struct Bottom : Left, Right { int id() override { return 3; } Bottom* self() override { return this; } };
int counted() { static int first = note(7); thread_local int calls; return first + ++calls; }

int main() {
  ORDER(get(1) = note(2), 21); ORDER(get(1) += note(2), 21); ORDER(numbers[note(1)] = note(2), 21); ORDER(numbers[note(1)] += note(2), 21);
  ORDER(get(1) << note(2) << note(3), 123); ORDER(get(1)[note(2)], 12); ORDER(get(1).call(note(2)), 12); ORDER((Cell{note(1), note(2)}), 12);
  ORDER((note(1), numbers)[note(2)], 12); ORDER(note(1)[(note(2), numbers)], 12);
  ORDER((Noisy{1}, Noisy{2}, note(3)), 321); ORDER(trace ? Noisy{1}.digit : Noisy{2}.digit, 2); ORDER(counted() + counted(), 7);
  Bottom bottom; Top& top = bottom; Right* right = &bottom;
  CHECK(bottom.seen == 1 && right->id() == 3 && top.self() == &top && dynamic_cast<Left*>(right) == &bottom && typeid(top) == typeid(Bottom));
  int (Bottom::*method)() = &Right::get; int Bottom::*field = &Right::right; int (Top::*dispatched)() = &Top::id;
  CHECK((bottom.*method)() == 2 && bottom.*field == 2 && (top.*dispatched)() == 3 && method != nullptr);
  try { Noisy noisy{1}; trace = 0; throw bottom; } catch (Right& caught) { CHECK(trace == 1 && caught.id() == 3); }
  return failures;
}
