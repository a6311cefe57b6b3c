import { type ReactNode, useSyncExternalStore } from 'react';
import { serviceNow } from '../api/clock.ts';
import { duration, moment } from '../lib/words.ts';

const TICK_MS = 5000;

// One clock for the page, however many times it shows.
const clock = new EventTarget();
let ticks = 0;
setInterval(() => {
  ticks += 1;
  clock.dispatchEvent(new Event('tick'));
}, TICK_MS);

function onTick(listener: () => void): () => void {
  clock.addEventListener('tick', listener);
  return () => clock.removeEventListener('tick', listener);
}

export function useNow(): number {
  useSyncExternalStore(onTick, () => ticks);
  return serviceNow();
}

function relative(ageMs: number): string {
  if (Math.abs(ageMs) < TICK_MS) return 'just now';
  return ageMs > 0 ? `${duration(ageMs)} ago` : `in ${duration(-ageMs)}`;
}

export function When({ time }: { time: string | null }): ReactNode {
  const now = useNow();
  if (time === null) return <span className="muted">never</span>;
  return (
    <time dateTime={time} title={moment(time)}>
      {relative(now - Date.parse(time))}
    </time>
  );
}
