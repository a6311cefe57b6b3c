import { expect, it, onTestFinished, vi } from 'vitest';
import { daysFromNow, setClockBy } from './clock.ts';

const serve = (date: Date) => setClockBy(new Response(null, { headers: { date: date.toUTCString() } }), Date.now());

it("counts days from the service's time, not from the browser's", () => {
  vi.setSystemTime('2030-01-01T00:00:00Z');
  onTestFinished(() => {
    serve(new Date());
    vi.useRealTimers();
  });
  serve(new Date('2030-01-05T12:00:00Z'));
  expect(daysFromNow(1)).toBe('2030-01-06T12:00:00.000Z');
});
