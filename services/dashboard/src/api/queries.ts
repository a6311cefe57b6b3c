// Every view reads through these hooks, which is how each keeps itself fresh.
import type { List, Me } from '@podpath/api/types';
import {
  type InfiniteData,
  QueryClient,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import { ApiError, type Query, request, withQuery } from './client.ts';
import { onKeyChange, storedKey } from './key.ts';

export const REFRESH_MS = 5000;
/** For answers that cost the service more, and change less. */
export const SLOW_REFRESH_MS = 30_000;

const LARGEST_PAGE = 1000;
const PAGE = 50;

/** Whether the service failed, and did not merely refuse. */
export function isOutage(error: Error): boolean {
  return !(error instanceof ApiError) || error.status === undefined || error.status >= 500 || error.status === 429;
}

export const queryClient = new QueryClient({
  defaultOptions: {
    // The service may well be on this machine, so the browser's idea of being offline does not count.
    queries: { networkMode: 'always', retry: (failures, error) => failures < 1 && isOutage(error) },
    mutations: { networkMode: 'always' },
  },
});

// What one key saw must never be shown to the next.
let cachedFor = storedKey();
onKeyChange(() => {
  if (cachedFor !== storedKey()) queryClient.clear();
  cachedFor = storedKey();
});

/** The past does not change. */
function refreshFor(query: Query, everyMs: number): number | false {
  return query.at === undefined && everyMs;
}

export function useGet<Reply>(path: string, query: Query = {}, everyMs: number = REFRESH_MS): UseQueryResult<Reply> {
  return useQuery({
    queryKey: ['one', path, query],
    queryFn: () => request<Reply>('GET', withQuery(path, query)),
    refetchInterval: refreshFor(query, everyMs),
  });
}

/** A whole list, however many pages it has. */
export function useAll<Item>(path: string, query: Query = {}, everyMs: number = REFRESH_MS): UseQueryResult<Item[]> {
  async function fetchFrom(cursor?: string): Promise<Item[]> {
    const page = await request<List<Item>>('GET', withQuery(path, { ...query, limit: LARGEST_PAGE, cursor }));
    return page.nextCursor ? [...page.data, ...(await fetchFrom(page.nextCursor))] : page.data;
  }
  return useQuery({
    queryKey: ['all', path, query],
    queryFn: () => fetchFrom(),
    refetchInterval: refreshFor(query, everyMs),
  });
}

/** A list that grows without end, as far as the reader asks for it. */
export function usePages<Item>(path: string, query: Query = {}, limit: number = PAGE): UseInfiniteQueryResult<Item[]> {
  return useInfiniteQuery({
    queryKey: ['pages', path, query],
    queryFn: ({ pageParam: cursor }) => request<List<Item>>('GET', withQuery(path, { ...query, limit, cursor })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }: InfiniteData<List<Item>>) => pages.flatMap((page) => page.data),
    refetchInterval: REFRESH_MS,
  });
}

/** A change, after which every view reads again. */
export function useAction<Reply, Input = void>(
  act: (input: Input) => Promise<Reply>,
): UseMutationResult<Reply, Error, Input> {
  return useMutation({ mutationFn: act, onSuccess: () => void queryClient.invalidateQueries() });
}

export function useMe(): UseQueryResult<Me> {
  return useGet<Me>('/v1/me', {}, SLOW_REFRESH_MS);
}

/** Only decides what is offered. The service does the enforcing. */
export function usePermissions(): Record<'respond' | 'manage' | 'administer', boolean> {
  const me = useMe().data;
  const manage = me?.role === 'admin';
  return { respond: manage || me?.role === 'responder', manage, administer: manage && !me.key.clusterLabels };
}
