// What stands in for content that is on its way, missing or refused.
import type { UseInfiniteQueryResult, UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { isOutage } from '../api/queries.ts';

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  return (
    <div className="notice bad" role="alert">
      <CircleAlert />
      <span>{error.message}</span>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data> | UseInfiniteQueryResult<Data>;
  /** Of a list with pages: the older ones are of no use here. */
  hasAll?: boolean;
  children(data: Data): ReactNode;
}

/** Through an outage the last answer stays, and the shell says how old it is. */
export function Loaded<Data>({ query, hasAll, children }: LoadedProps<Data>): ReactNode {
  const { data, error } = query;
  if (error && (data === undefined || !isOutage(error))) {
    return <Failure error={error} retry={isOutage(error) ? () => query.refetch() : undefined} />;
  }
  if (data === undefined) return <Loading />;
  return (
    <>
      {children(data)}
      {'hasNextPage' in query && query.hasNextPage && !hasAll && (
        <button type="button" className="more" onClick={() => query.fetchNextPage()}>
          Show older
        </button>
      )}
    </>
  );
}
