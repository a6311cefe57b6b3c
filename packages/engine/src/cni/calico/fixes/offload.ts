import type { FixStep } from '../../../finding.ts';
import { kubespraySetting } from '../../../fixes/index.ts';
import type { Network } from '../../types.ts';
import { felixSetting } from './settings.ts';

export function keepOffloadOff({ view }: Network): FixStep[] {
  const text = {
    title: 'Have Calico keep it off, also after a reboot',
    disruption: 'Felix restarts on every node; traffic keeps flowing.',
  };
  const override = 'ChecksumOffloadBroken=true';
  return [
    felixSetting(text, { featureDetectOverride: override }),
    ...kubespraySetting(view, { calico_feature_detect_override: override }),
  ];
}
