import type { UseMutationResult } from '@tanstack/react-query';
import { type MouseEvent, useRef } from 'react';

/** The second click of a double click may land on a button that the first has changed, or has only just brought up. */
export function isRepeatClick({ detail }: MouseEvent): boolean {
  return detail > 1;
}

/** Starts an action unless it is under way. `isPending` would say so only after the next render, which is too late. */
export function useOnce<Input>(action: UseMutationResult<unknown, Error, Input>): (input: Input) => void {
  const isUnderWay = useRef(false);
  return (input) => {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    const finish = (): void => {
      isUnderWay.current = false;
    };
    action.mutateAsync(input).then(finish, finish);
  };
}
