import type { FixStep } from '../../../finding.ts';
import type { PodOnNode } from '../../shared/traits.ts';
import { MASQUERADE_TITLE } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';
import { ciliumSetting } from './settings.ts';

export function masquerade(cni: Network, [first]: readonly PodOnNode[]): FixStep[] {
  return [ciliumSetting(cni, { title: MASQUERADE_TITLE }, { [`enableIPv${first?.family ?? 4}Masquerade`]: true })];
}
