import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeWith, program } from '../support/requirements.ts';

const ROOT = join(import.meta.dirname, '../..');
const [CI, RELEASE] = ['ci', 'release'].map((name) => join(ROOT, `.github/workflows/${name}.yml`));

describeWith({ programs: ['actionlint', 'shellcheck'] }, 'the workflows', () => {
  it('pass actionlint', () => {
    const args = ['-shellcheck', program('shellcheck'), CI, RELEASE];
    expect(spawnSync(program('actionlint'), args, { cwd: ROOT, encoding: 'utf8' })).toMatchObject({
      status: 0,
      stdout: '',
    });
  });
});

it("lists the command line's dependencies, and no build tool, in its SBOM", () => {
  const { packages } = JSON.parse(execFileSync(process.execPath, ['scripts/sbom.js'], { cwd: ROOT, encoding: 'utf8' }));
  const names = packages.map(({ name }) => name);
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(names).toEqual(expect.arrayContaining(Object.keys(dependencies)));
  expect(names).not.toContain('vitest');
});
