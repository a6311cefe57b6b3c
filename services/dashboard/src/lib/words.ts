const MOST_NAMES = 4;

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function someOf(names: string[], most: number = MOST_NAMES): string {
  const shown = names.slice(0, most).join(', ');
  return names.length > most ? `${shown} and ${(names.length - most).toLocaleString('en')} more` : shown;
}

export function duration(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  if (ms < 60_000) return `${Math.max(0, Math.floor(ms / 1000))} s`;
  if (hours < 1) return `${minutes} min`;
  if (hours >= 48) return `${Math.round(hours / 24)} days`;
  return hours < 10 && minutes % 60 > 0 ? `${hours} h ${minutes % 60} min` : `${Math.round(minutes / 60)} h`;
}

const significant = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function percent(ratio: number): string {
  return `${significant.format(ratio * 100)}%`;
}

export function milliseconds(ms: number): string {
  return `${significant.format(ms)} ms`;
}

/** In the reader's own time zone. */
export function moment(time: string | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
}

/** What a `datetime-local` input takes: the wall clock's time, without a zone. */
export function wallClock(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
