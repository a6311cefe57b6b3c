import type { ReactNode } from 'react';

export interface Column<Row> {
  name: string;
  cell(row: Row): ReactNode;
  /** lead: says what the row is. wide: takes the spare width. actions: buttons. None of them is labelled on a phone. */
  kind?: 'lead' | 'wide' | 'actions';
}

interface TableProps<Row> {
  columns: Column<Row>[];
  rows: Row[];
  keyOf(row: Row): string;
  empty: ReactNode;
}

/** On a phone, each row becomes a block of labelled values. */
export function Table<Row>({ columns, rows, keyOf, empty }: TableProps<Row>): ReactNode {
  if (rows.length === 0) return <div className="card">{empty}</div>;
  return (
    <table className="card stacks">
      <thead>
        <tr>
          {columns.map(({ name, kind }) => (
            <th key={name} scope="col">
              <span className={kind === 'actions' ? 'unseen' : undefined}>{name}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map(({ name, kind, cell }) => (
              <td key={name} className={kind} data-label={kind ? undefined : name}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
