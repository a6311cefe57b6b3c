import type { PartialList } from '@podpath/api/types';
import { EyeOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { useGet } from '../api/queries.ts';
import { count } from '../lib/words.ts';

/** How many items of a list the reader's labels hide. Undefined until that is known. */
export function useHidden(path: string): number | undefined {
  const list = useGet<PartialList<unknown>>(path, { limit: 1 }).data;
  return list && (list.hidden ?? 0);
}

export function Hidden({ amount, noun }: { amount: number | undefined; noun: string }): ReactNode {
  if (!amount) return null;
  return (
    <p className="notice note">
      <EyeOff />
      <span>
        {count(amount, noun)} {amount === 1 ? 'is' : 'are'} hidden from this key, which is limited by label. Hidden{' '}
        {noun}s may apply to your clusters too.
      </span>
    </p>
  );
}
