import type { Benchmark } from '../benchmark.ts';
import { busy, busyNftables } from './busy.ts';
import { push } from './push.ts';
import { tenants } from './tenants.ts';

export const BUSY_BENCHMARKS: Benchmark[] = [busy, busyNftables, push, tenants];
