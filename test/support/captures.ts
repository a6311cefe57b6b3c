import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CAPTURES_FOLDER } from '@podpath/engine/testing';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import { expect } from 'vitest';
import { scratchFolder } from './process.ts';
import type { Call } from './service.ts';

export function captureFolder(name: string): string {
  return join(CAPTURES_FOLDER, name);
}

/** The regressed OS upgrade, with prod-3's tunnel device given its old MAC again, so that only prod-4 is broken. */
export function regressedOnProd4(): string {
  const folder = scratchFolder('prod-4');
  cpSync(captureFolder('upgrade-os-3-regressed'), folder, { recursive: true });
  const edit = (file: string, change: (text: string) => string) =>
    writeFileSync(join(folder, file), change(readFileSync(join(folder, file), 'utf8')));
  for (const file of ['ip-link.json', 'ip-addr.json']) {
    edit(`nodes/prod-3/${file}`, (text) => text.replaceAll('d6:02:e3:df:ea:72', '16:dd:5e:4f:3e:83'));
  }
  edit('probes.csv', (text) => text.replace(/^(?!.*prod-4)(.*),fail,/gm, '$1,ok,'));
  return folder;
}

/** Stores a capture as the state at that time. `report` calls the API with the cluster's token. */
export async function sendCapture(report: Call, folder: string, at = Date.now()): Promise<void> {
  for (const body of captureToReports(readCapture(folder), at)) {
    expect(await report('POST', '/v1/reports', { ...body, clusterUid: undefined })).toMatchObject({ status: 200 });
  }
}
