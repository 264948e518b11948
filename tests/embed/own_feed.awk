# The trades of examples/cpp/own_feed.cpp as tick CSV. `draw` is std::minstd_rand.
function draw() { return state = state * 48271 % 2147483647 }
BEGIN {
  state = 1
  split("ABC KLM XYZ", symbols)
  print "time,symbol,price,size"
  for (i = 1; i <= 200000; i++) {
    which = draw() % 3 + 1
    cents[which] += draw() % 5 - 2
    printf "%d.%d,%s,%.2f,100\n", 1700000000 + int(i / 10), i % 10, symbols[which], 100 + cents[which] / 100
  }
}
