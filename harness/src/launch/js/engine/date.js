// QuickJS asks the C library for the time and the zone. This puts the replay's in their place.

const FIELDS = ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"];
const ISO_WITHOUT_ZONE = /^([+-]\d\d)?\d{4}-\d\d-\d\dT[\d:.]+$/;
const ISO_DATE = /^([+-]\d\d)?\d{4}(-\d\d){0,2}$/;

/**
 * @param {() => number} now
 * @param {(time: number, isLocal: boolean) => number} offset Milliseconds ahead of UTC.
 * @returns {Function} What stands in for `Date`.
 */
export function replayedDate(now, offset) {
  const Native = Date;
  const { parse, UTC } = Native;
  /** @type {Record<string, any>} */
  const methods = Native.prototype;
  const { getTime, setTime } = methods;

  /** @type {(date: Date) => Date} A date whose UTC fields are the local fields of `date`. */
  const local = (date) => new Native(getTime.call(date) + offset(getTime.call(date), false));
  /** @type {(clock: number) => number} */
  const instant = (clock) => clock - offset(clock, true);

  /** @type {(text: string) => number} */
  const parseLocally = (given) => {
    // Node, unlike QuickJS, takes `t` and `z` in lowercase, and the full stop of a sentence.
    const text = given.toUpperCase().replace(/(?<=[AP]M)\.$/, "");
    if (ISO_DATE.test(text)) return parse(text);
    if (ISO_WITHOUT_ZONE.test(text)) return instant(parse(`${text}Z`));
    // A zone in the text overrides one put before it.
    const clock = parse(`GMT ${text}`);
    return Number.isNaN(clock) || clock === parse(`EST ${text}`) ? parse(text) : instant(clock);
  };

  /** @type {(date: Date, parts: string) => string} */
  const written = (date, parts) => {
    if (Number.isNaN(getTime.call(date))) return "Invalid Date";
    const [weekday, day, month, year, time] = local(date).toUTCString().replace(",", "").split(" ");
    const ahead = -date.getTimezoneOffset();
    const zone = new Native(Math.abs(ahead) * 60_000).toISOString().slice(11, 16).replace(":", "");
    return parts
      .replace("date", `${weekday} ${month} ${day} ${year}`)
      .replace("time", `${time} GMT${ahead < 0 ? "-" : "+"}${zone}`);
  };

  for (const field of FIELDS) {
    const [get, set] = [methods[`getUTC${field}`], methods[`setUTC${field}`]];
    methods[`get${field}`] = /** @this {Date} */ function () {
      return get.call(local(this));
    };
    if (!set) continue;
    methods[`set${field}`] = /** @this {Date} @param {number[]} values */ function (...values) {
      return setTime.call(this, instant(set.apply(local(this), values)));
    };
  }
  methods.getTimezoneOffset = /** @this {Date} */ function () {
    return (getTime.call(this) - getTime.call(local(this))) / 60_000;
  };
  methods.getYear = /** @this {Date} */ function () {
    return this.getFullYear() - 1900;
  };
  for (const [name, parts] of Object.entries({ String: "date time", DateString: "date", TimeString: "time" })) {
    methods[`to${name}`] = methods[`toLocale${name}`] = /** @this {Date} */ function () {
      return written(this, parts);
    };
  }

  Native.now = now;
  Native.parse = (text) => parseLocally(String(text));
  methods.constructor = new Proxy(Native, {
    apply: () => new Native(now()).toString(),
    construct(_, args, newTarget) {
      let time = args.length === 0 ? now() : args[0];
      if (args.length > 1) time = instant(Reflect.apply(UTC, Native, args));
      else if (typeof time === "string") time = parseLocally(time);
      return Reflect.construct(Native, [time], newTarget);
    },
  });
  return methods.constructor;
}
