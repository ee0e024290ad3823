// Records the times that the user's code reads, and gives them back in a replay. Libraries always get the real time: how often
// they read it differs from run to run, and the gateway checks their signatures against it.
import { isCalledFrom, USERS_CODE, USERS_CODE_OR_HELPER } from "./callers.js";
import { type Clock, RecordingClock, ReplayingClock } from "./clock-readings.js";
import type { Job } from "./job.js";

const RealDate = Date;
const realMilliseconds = Date.now;
// `performance` takes milliseconds to load, which a run that is not recorded need not spend.
let realElapsed: (() => number) | undefined;
const realMicroseconds = (): number => Math.floor(realElapsed!() * 1000);

// Neither is set unless the run is recorded or replayed.
let wall: Clock | undefined;
let monotonic: Clock | undefined;
let recording: RecordingClock[] = [];

// A proxy shares the real Date's prototype and statics, so every date is an instance of both. Helpers get the real time from
// `new Date()`, because arquero calls that as it loads, which may be before the job comes.
const dateTraps = {
  construct(target: DateConstructor, args: unknown[], subclass: Function): object {
    const given = args.length === 0 && wall && isCalledFrom(USERS_CODE, dateTraps.construct) ? [wall.read()] : args;
    return subclass === HeldDate ? new target(...(given as [])) : Reflect.construct(target, given, subclass);
  },
  apply: (target: DateConstructor): string =>
    wall && isCalledFrom(USERS_CODE, dateTraps.apply) ? new target(wall.read()).toString() : target(),
};
const HeldDate: DateConstructor = new Proxy(RealDate, dateTraps);

const dateStatics = {
  now: (): number => (wall && isCalledFrom(USERS_CODE_OR_HELPER, dateStatics.now) ? wall.read() : realMilliseconds()),
};
const performanceMethods = {
  now: (): number => (monotonic && isCalledFrom(USERS_CODE, performanceMethods.now) ? monotonic.read() / 1000 : realElapsed!()),
};

/** Call this before any library loads, since some keep the functions that they find. */
export function interceptClock(): void {
  RealDate.now = dateStatics.now;
  RealDate.prototype.constructor = HeldDate;
  globalThis.Date = HeldDate;
}

function interceptPerformance(): void {
  if (realElapsed) return;
  realElapsed = performance.now.bind(performance);
  Object.assign(Object.getPrototypeOf(performance) as object, performanceMethods);
}

export function rehearseClock(): void {
  interceptPerformance();
  isCalledFrom(USERS_CODE_OR_HELPER, rehearseClock);
  isCalledFrom(USERS_CODE, rehearseClock);
  new RecordingClock("w", realMilliseconds).read();
}

export function startClock({ seed, replay }: Job): void {
  if (seed === "" && !replay) return;
  interceptPerformance();
  if (replay) {
    wall = new ReplayingClock("w", realMilliseconds, replay.clock, replay.startedAtMs);
    monotonic = new ReplayingClock("m", realMicroseconds, replay.clock, realMicroseconds());
  } else {
    recording = [new RecordingClock("w", realMilliseconds), new RecordingClock("m", realMicroseconds)];
    [wall, monotonic] = recording;
  }
}

/** Sends sandyd the readings so far. */
export function flushClock(): void {
  for (const clock of recording) clock.flush();
}

/** Also sends each later reading at once, as an 'exit' listener may still make some. */
export function flushClockFromNowOn(): void {
  for (const clock of recording) clock.stopBuffering();
}
