import type { Cluster } from '@podpath/api/types';
import { useOutletContext } from 'react-router';

export interface ClusterContext {
  cluster: Cluster;
  /** The cluster's path in the API. */
  api: string;
  /** The past moment that is being looked at. */
  at: string | undefined;
}

export function useCluster(): ClusterContext {
  return useOutletContext<ClusterContext>();
}
