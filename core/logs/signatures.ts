import { RANCHER } from './rancher.js';
import { CREDENTIALS } from './credentials.js';
import { DATABASE } from './database.js';
import { MEMBERSHIP } from './membership.js';
import { RESET } from './reset.js';
import { SNAPSHOTS } from './snapshots.js';
import { SYMPTOMS } from './symptoms.js';

/** Of two with equal trust, the earlier outranks the later. */
export const SIGNATURES = [SNAPSHOTS, RESET, DATABASE, MEMBERSHIP, CREDENTIALS, SYMPTOMS, RANCHER].flat();
