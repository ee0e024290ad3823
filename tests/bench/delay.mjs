// Relays TCP on loopback as if over a long distance. As a program, it takes MILLISECONDS and then pairs FROM:TO of ports.
import { connect, createServer } from "node:net";

function pass(from, to, delayMs, notBefore) {
  let sent = Promise.resolve();
  const later = (step) => {
    const due = new Promise((wake) => setTimeout(wake, Math.max(0, notBefore - performance.now()) + delayMs));
    sent = sent.then(() => due).then(step);
  };
  from.setNoDelay();
  from.on("data", (piece) => later(() => to.write(piece)));
  from.on("end", () => later(() => to.end()));
  from.on("error", () => to.destroy());
}

const [roundTripMs, ...pairs] = process.argv.slice(2);
for (const [from, to] of pairs.map((pair) => pair.split(":").map(Number))) {
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ port: to, host: "127.0.0.1", allowHalfOpen: true });
    // A real connection takes a round trip before its first byte can leave.
    pass(near, far, roundTripMs / 2, performance.now() + Number(roundTripMs));
    pass(far, near, roundTripMs / 2, 0);
  });
  await new Promise((listening) => server.listen(from, "127.0.0.1", listening));
}
console.log("ready");
