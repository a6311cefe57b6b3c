import type { ReactNode } from 'react';
import { useAction } from '../api/queries.ts';
import { Failure } from './states.tsx';

interface ActionButtonProps<Reply> {
  act(): Promise<Reply>;
  className?: string;
  children: ReactNode;
  /** Shown beside the button afterwards. */
  outcome?(reply: Reply): ReactNode;
}

export function ActionButton<Reply>({ act, className, children, outcome }: ActionButtonProps<Reply>): ReactNode {
  const action = useAction(act);
  return (
    <>
      {outcome && <span role="status">{action.isSuccess && outcome(action.data)}</span>}
      <button
        type="button"
        className={className}
        aria-busy={action.isPending}
        onClick={() => action.isPending || action.mutate()}
      >
        {children}
      </button>
      <Failure error={action.error} />
    </>
  );
}
