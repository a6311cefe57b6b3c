import type { ReactNode } from 'react';
import { CodeBlock } from './copy.tsx';

/** Sentences name up to this many in full. */
const FEW = 4;

/** The whole of a list that a sentence cuts short, in a form that a shell loop takes. */
export function AllNames({ names, what, beyond = FEW }: { names: string[]; what: string; beyond?: number }): ReactNode {
  if (names.length <= beyond) return null;
  return (
    <details className="all-names">
      <summary>
        All {names.length.toLocaleString('en')} {what}
      </summary>
      <CodeBlock text={names.join(' ')} what={`the ${what}`} />
    </details>
  );
}
