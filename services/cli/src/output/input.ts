import type { Errand } from '@podpath/engine';
import { describeOrigin, type InputAccount, type PassedItem, type ReadItem } from '@podpath/snapshot/input';
import { nameList, paint, printable, wrap } from './style.ts';

const MOST_LINES = 12;

function capped(lines: string[]): string[] {
  const rest = lines.length - MOST_LINES;
  return rest > 1 ? [...lines.slice(0, MOST_LINES), `  … and ${rest} more; --json lists them all`] : lines;
}

function readLines(read: ReadItem[]): string[] {
  const byPlace = new Map<string, Set<string>>();
  for (const { node = 'Kubernetes', what } of read) {
    byPlace.set(node, (byPlace.get(node) ?? new Set()).add(what));
  }
  return [...byPlace].map(([place, whats]) => wrap(`${place}: ${[...whats].join(', ')}`, '  - '));
}

function passedLines(passedOver: PassedItem[]): string[] {
  const doubtsFirst = passedOver.toSorted((a, b) => Number(b.isDoubt ?? false) - Number(a.isDoubt ?? false));
  return doubtsFirst.map((item) => wrap(`${describeOrigin(item)}: ${item.reason}`, '  - '));
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [[paint('bold', title), ...lines].join('\n')] : [];
}

export function renderAccount({ read, passedOver }: InputAccount): string[] {
  return [...section('Read', capped(readLines(read))), ...section('Passed over', capped(passedLines(passedOver)))];
}

export function renderErrands(errands: readonly Errand[]): string[] {
  const lines = errands.flatMap(({ nodes, commands }) => [
    `  ${nodes ? `On ${nameList(nodes)}, as root:` : 'With kubectl:'}`,
    ...commands.map((command) => `    ${paint('cyan', printable(command))}`),
  ]);
  return section('To settle it, add these with their prompts and output, or run `podpath check`', lines);
}
