import type { Path } from '@podpath/api/types';

export function describePath({ kind, from, to, family }: Path): string {
  return `${kind}: ${from}${to === undefined ? '' : ` → ${to}`}${family === 6 ? ' (IPv6)' : ''}`;
}
