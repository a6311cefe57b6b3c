import type { Registration, Rotation } from '@podpath/api/types';
import { onKeyChange } from '../api/key.ts';

export type Install = Pick<Registration, 'token' | 'install'> & Partial<Pick<Rotation, 'replace'>>;

/** By cluster id. A token is shown once, so it is held in memory alone: never in the URL, the history or storage. */
export const freshInstalls = new Map<string, Install>();

onKeyChange(() => freshInstalls.clear());
