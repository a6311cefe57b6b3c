import type { ReactNode } from 'react';
import { useAction } from '../api/queries.ts';
import { isRepeatClick, useOnce } from './once.ts';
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
  const start = useOnce(action);
  return (
    <>
      {outcome && <span role="status">{action.isSuccess && outcome(action.data)}</span>}
      <button
        type="button"
        className={className}
        aria-busy={action.isPending}
        onClick={(event) => isRepeatClick(event) || start()}
      >
        {children}
      </button>
      <Failure error={action.error} />
    </>
  );
}
