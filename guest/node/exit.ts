// Tells sandyd that the run is over, so that it need not wait for Node to shut down. sandyd kills the process on that
// message. So if more code might still run or print, no message is sent, and sandyd waits for the real exit.
import { send } from "./channel.js";
import { flushClock, flushClockFromNowOn } from "./clock.js";
import { imported } from "./libraries.js";
import { FromRunner } from "./messages.js";

// What process.exit() calls last, after the 'exit' listeners.
const internals = process as unknown as { reallyExit(code?: number): never };

export function announceExits(): void {
  const { reallyExit } = internals;
  internals.reallyExit = (code = 0) => {
    flushClock();
    try {
      send(FromRunner, { exit: { code: code & 0xff, packages: [...imported] } });
    } catch {
      // The script has closed the channel.
    }
    return reallyExit(code);
  };
}

/** Also announces the end of a script whose event loop has emptied. */
export function announceNaturalEnd(main: Promise<unknown>): void {
  // Node reports an unsettled top-level await, and an uncaught error, after the 'exit' event.
  let settled = false;
  let threw = false;
  main.then(
    () => (settled = true),
    () => (threw = true),
  );
  process.on("uncaughtExceptionMonitor", () => (threw = true));
  process.on("exit", function last(code) {
    flushClockFromNowOn();
    // Another listener may leave promise callbacks, which Node would still run.
    const alone = process.listeners("exit").every((listener) => listener === last);
    if (settled && !threw && alone) internals.reallyExit(Number(code));
  });
}
