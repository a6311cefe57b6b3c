import { Check, Snail, Waves, X } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useRef, useState } from 'react';
import { count } from '../lib/words.ts';
import { type Band, figureOf, type Grid, type Square } from './grid.ts';
import { shortNames } from './short-names.ts';

const RESULTS: Record<Square['result'], [words: string, symbol: ReactNode]> = {
  passing: ['passing', <Check key="symbol" />],
  lossy: ['losing packets', <Waves key="symbol" />],
  slow: ['slow', <Snail key="symbol" />],
  failing: ['failing', <X key="symbol" />],
  unprobed: ['not probed', null],
};

const MOVES: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** Up to this many columns, their names fit across. */
const MOST_UPRIGHT_COLUMNS = 6;

/** How many letters a heading has room for. */
const ROOM = { column: 14, row: 26 };

export function Legend(): ReactNode {
  return (
    <ul className="legend">
      {Object.entries(RESULTS).map(([result, [words, symbol]]) => (
        <li key={result}>
          <span className={`square ${result}`}>{symbol}</span>
          {words}
        </li>
      ))}
    </ul>
  );
}

export function sizeOf({ start, end }: Band): number {
  return end - start;
}

function describe(square: Square): string {
  const { result, failing, probes } = square;
  return failing > 0 && probes.length > 1
    ? `${failing} of ${count(probes.length, 'probe')} failing`
    : [RESULTS[result][0], figureOf(square)].filter(Boolean).join(', ');
}

interface SquaresProps {
  grid: Grid;
  isChosen(row: Band, column: Band): boolean;
  choose(row: Band, column: Band): void;
}

/** The whole grid is one stop for the Tab key, and the arrow keys move within it. */
export function Squares({ grid: { rows, columns, squareAt }, isChosen, choose }: SquaresProps): ReactNode {
  const [[focusRow, focusColumn], setFocus] = useState<[number, number]>([0, 0]);
  const tabStop = `${Math.min(focusRow, rows.length - 1)} ${Math.min(focusColumn, columns.length - 1)}`;

  const isDense = columns.length > MOST_UPRIGHT_COLUMNS;

  // Zooming in replaces the square that had the focus, so the new grid takes it over.
  const zoomedFrom = useRef<string>(undefined);
  const extent = [rows[0]?.start, rows.at(-1)?.end, columns[0]?.start, columns.at(-1)?.end].join();

  function takeFocus(button: HTMLElement | null): void {
    if (!button || (zoomedFrom.current ?? extent) === extent) return;
    zoomedFrom.current = undefined;
    button.focus();
  }

  function move(event: KeyboardEvent<HTMLElement>, row: number, column: number): void {
    const step = MOVES[event.key];
    if (!step) return;
    event.preventDefault();
    const target = `[data-place="${row + step[0]} ${column + step[1]}"]`;
    event.currentTarget.closest('table')?.querySelector<HTMLElement>(target)?.focus();
  }

  function squareButton(row: Band, column: Band, y: number, x: number): ReactNode {
    const square = squareAt(row, column);
    const label = `${row.label} to ${column.label}: ${describe(square)}`;
    const isGroup = sizeOf(row) * sizeOf(column) > 1;
    return (
      <button
        type="button"
        className={`square ${square.result}`}
        aria-label={label}
        title={label}
        aria-pressed={isGroup ? undefined : isChosen(row, column)}
        ref={x + y === 0 ? takeFocus : undefined}
        data-place={`${y} ${x}`}
        tabIndex={tabStop === `${y} ${x}` ? 0 : -1}
        onFocus={() => setFocus([y, x])}
        onKeyDown={(event) => move(event, y, x)}
        onClick={() => {
          if (isGroup) zoomedFrom.current = extent;
          choose(row, column);
        }}
      >
        {isGroup && square.failing > 0 ? square.failing : RESULTS[square.result][1]}
        {!isDense && figureOf(square)}
      </button>
    );
  }

  const columnNames = shortNames(
    columns.map(({ label }) => label),
    ROOM.column,
  );
  const rowNames = shortNames(
    rows.map(({ label }) => label),
    ROOM.row,
  );
  return (
    <div className="scrolls">
      <table className={isDense ? 'heat dense' : 'heat'}>
        <thead>
          <tr>
            <th scope="col" className="corner">
              from ↓ to →
            </th>
            {columns.map(({ start, label }, x) => (
              <th scope="col" key={start} title={label}>
                <span>{columnNames[x]}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, y) => (
            <tr key={row.start}>
              <th scope="row" title={row.label}>
                <span>
                  {rowNames[y]} {sizeOf(row) > 1 && <span className="muted">({sizeOf(row)})</span>}
                </span>
              </th>
              {columns.map((column, x) => (
                <td key={column.start}>{squareButton(row, column, y, x)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
