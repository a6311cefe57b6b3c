// Follows a Dockerfile without a container engine: each stage is a folder, and this machine stands in for its base image.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { Namespace } from '../lab/index.ts';
import { ROOT } from './fleet.ts';

export interface Image {
  /** The folder that holds the last stage's files. */
  root: string;
  entrypoint: string[];
  /** The Debian packages that it would install. */
  packages: string[];
}

export interface BuildOptions {
  /** Really run `npm ci`, from npm's cache. Otherwise the repository's own packages stand in, which is far quicker. */
  install: boolean;
}

function instructionsOf(dockerfile: string): { keyword: string; rest: string }[] {
  const lines = readFileSync(join(ROOT, dockerfile), 'utf8').replaceAll('\\\n', '').split('\n');
  return lines.flatMap((line) => {
    const [, keyword, rest] = /^([A-Z]+) (.*)/.exec(line) ?? [];
    return keyword ? { keyword, rest } : [];
  });
}

function isInContext(path: string): boolean {
  const ignored = readFileSync(join(ROOT, '.dockerignore'), 'utf8').split('\n').filter(Boolean);
  return !ignored.includes(relative(ROOT, path)) && !ignored.includes(`**/${basename(path)}`);
}

function offlineNpm(): Record<string, string> {
  const setting = (name: string) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
  return { npm_config_offline: 'true', npm_config_cache: setting('cache'), npm_config_registry: setting('registry') };
}

export async function buildImage(
  namespace: Namespace,
  dockerfile: string,
  folder: string,
  options: BuildOptions,
): Promise<Image> {
  const image: Image = { root: folder, entrypoint: [], packages: [] };
  let workdir = folder;

  function copy(words: string[]): void {
    const stage = /^--from=(.+)/.exec(words[0])?.[1];
    const [target, ...sources] = words.slice(stage ? 1 : 0).reverse();
    for (const source of sources) {
      const to = join(
        target.startsWith('/') ? image.root : workdir,
        target,
        target.endsWith('/') ? basename(source) : '',
      );
      const from = join(stage ? join(folder, stage) : ROOT, source);
      cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter: stage ? undefined : isInContext });
    }
  }

  async function run(command: string): Promise<void> {
    if (command.startsWith('apt-get')) {
      image.packages.push(...(/--no-install-recommends ([^&]+)/.exec(command)?.[1].trim().split(' ') ?? []));
    } else if (command.startsWith('install ')) {
      const words = command.split(' ');
      await namespace.run(words.with(-1, join(image.root, words.at(-1))));
    } else if (command.startsWith('npm ci') && !options.install) {
      rmSync(join(workdir, 'node_modules'), { force: true });
      symlinkSync(join(ROOT, 'node_modules'), join(workdir, 'node_modules'));
    } else {
      if (!command.startsWith('npm ')) throw new Error(`This might write outside the image's folder: ${command}`);
      await namespace.run(['sh', '-ec', command], { cwd: workdir, env: options.install ? offlineNpm() : {} });
    }
  }

  for (const { keyword, rest } of instructionsOf(dockerfile)) {
    if (keyword === 'FROM') image.root = workdir = join(folder, / AS (\S+)/.exec(rest)?.[1] ?? 'last');
    else if (keyword === 'WORKDIR') workdir = join(image.root, rest);
    else if (keyword === 'COPY') copy(rest.split(' '));
    else if (keyword === 'RUN') await run(rest);
    else if (keyword === 'ENTRYPOINT') image.entrypoint = JSON.parse(rest);
    mkdirSync(workdir, { recursive: true });
  }
  return image;
}

/** A command of the image, with its paths moved to where the image's files are. */
export function inImage(image: Image, command: string[]): string[] {
  return command.map((word) => (word.startsWith('/app/') ? join(image.root, word) : word));
}
