import { KeyRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { CodeBlock } from '../ui/copy.tsx';

/** Takes a form's place in its dialog. */
export function SecretMade({ secret, what, close }: { secret: string; what: string; close(): void }): ReactNode {
  return (
    <div className="stack">
      <p className="notice note" role="status">
        <KeyRound />
        <span>Copy {what} now. podpath will not show it again.</span>
      </p>
      <CodeBlock text={secret} what={what} />
      <div className="row">
        <button type="button" className="primary" onClick={close}>
          Done
        </button>
      </div>
    </div>
  );
}
