import type { Benchmark } from './benchmark.ts';
import { BUSY_BENCHMARKS } from './busy/index.ts';
import { clusterList } from './cluster-list.ts';
import { coldStart } from './cold-start.ts';
import { embedded } from './embedded.ts';
import { evaluation } from './evaluation.ts';
import { fleet } from './fleet.ts';
import { input } from './input.ts';
import { join } from './join.ts';
import { location } from './location.ts';
import { LOSS_BENCHMARKS } from './loss/index.ts';
import { overload } from './overload.ts';
import { podChurn } from './pod-churn.ts';
import { quiet } from './quiet.ts';
import { reach } from './reach.ts';
import { reads } from './reads.ts';
import { reporter } from './reporter/index.ts';
import { storage } from './storage.ts';
import { upgrades } from './upgrades.ts';

export const BENCHMARKS: Benchmark[] = [
  quiet,
  fleet,
  overload,
  evaluation,
  join,
  storage,
  podChurn,
  ...BUSY_BENCHMARKS,
  reads,
  clusterList,
  reach,
  upgrades,
  embedded,
  coldStart,
  input,
  reporter,
  ...LOSS_BENCHMARKS,
  location,
];
