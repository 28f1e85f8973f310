-- A database of format 1, which every later release must open whole. Never edit it.
PRAGMA application_id = 1953853028;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE candidates (
  record TEXT, place INTEGER,
  variant TEXT NOT NULL, time_us REAL, note TEXT NOT NULL, fingerprint TEXT NOT NULL,
  PRIMARY KEY (record, place)
) WITHOUT ROWID;
INSERT INTO "candidates" VALUES('2432b0b7a566279560cd341490df8a04',1,'limbs{tile=128}',12.5,'','f1');
INSERT INTO "candidates" VALUES('2432b0b7a566279560cd341490df8a04',2,'native{tile=32}',40.1,'dropped early','f2');
INSERT INTO "candidates" VALUES('2432b0b7a566279560cd341490df8a04',3,'thin',NULL,'it''s "wide"; --','');
CREATE TABLE cubins (key TEXT NOT NULL PRIMARY KEY, checksum TEXT NOT NULL, image BLOB NOT NULL);
INSERT INTO "cubins" VALUES('one','e26c05a75cc42d6fa4cc9a045f42329e',X'00454C46FF');
INSERT INTO "cubins" VALUES('two','6bfe97b22f8af3b284aaa221cd336058',X'6F7468657220636F6465');
CREATE TABLE devices (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL, architecture TEXT NOT NULL, processors INTEGER NOT NULL, shared_bytes INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "devices" VALUES('13be2deeef381a4bce6fa90597e2f31c','NVIDIA H200','sm_90a',132,232448);
CREATE TABLE fallbacks (
  architecture TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  cubin TEXT,
  PRIMARY KEY (architecture, operation, kind, extent0, extent1, extent2, extent3, cubin)
) WITHOUT ROWID;
INSERT INTO "fallbacks" VALUES('sm_80','matmul','dtype=int32',64,2,3,1,'two');
CREATE TABLE misses (
  device TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  source TEXT, dtype TEXT NOT NULL, shape TEXT NOT NULL, calls INTEGER NOT NULL,
  PRIMARY KEY (device, operation, kind, extent0, extent1, extent2, extent3, source)
) WITHOUT ROWID;
INSERT INTO "misses" VALUES('13be2deeef381a4bce6fa90597e2f31c','matmul','dtype=int32',7,2,3,1,'elsewhere','int32','7x2x3',300);
CREATE TABLE needs (record TEXT, place INTEGER, cubin TEXT NOT NULL, PRIMARY KEY (record, place)) WITHOUT ROWID;
INSERT INTO "needs" VALUES('2432b0b7a566279560cd341490df8a04',1,'one');
CREATE TABLE probes (
  device TEXT, created_us INTEGER, id TEXT, place INTEGER,
  subject TEXT NOT NULL, metric TEXT NOT NULL, value REAL NOT NULL,
  PRIMARY KEY (device, created_us, id, place)
) WITHOUT ROWID;
INSERT INTO "probes" VALUES('13be2deeef381a4bce6fa90597e2f31c',1000,'be3daf7dcc774ca6b311225983e1cf7a',1,'copy','gb_per_s',4100.5);
CREATE TABLE records (
  device TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  complete INTEGER, created_us INTEGER, id TEXT,
  dtype TEXT NOT NULL, shape TEXT NOT NULL, fallback TEXT NOT NULL, compiler TEXT NOT NULL,
  variant TEXT NOT NULL, time_us REAL NOT NULL, fingerprint TEXT NOT NULL,
  cache_bytes INTEGER NOT NULL, clock_ghz REAL NOT NULL, memory_gb_per_s REAL NOT NULL, double_ratio INTEGER NOT NULL,
  PRIMARY KEY (device, operation, kind, extent0, extent1, extent2, extent3, complete, created_us, id)
) WITHOUT ROWID;
INSERT INTO "records" VALUES('13be2deeef381a4bce6fa90597e2f31c','matmul','dtype=int32',64,2,3,1,1,1000,'2432b0b7a566279560cd341490df8a04','int32','64x2x3','native{tile=16}','13.0','limbs{tile=128}',12.5,'f1',52428800,1.98,4814.3,2);
CREATE VIEW winners AS
SELECT d.name AS device, r.operation, r.dtype, r.shape, r.variant, r.time_us, r.kind, d.architecture, d.processors,
  r.complete, datetime(r.created_us / 1000000, 'unixepoch') AS created, r.id AS record
FROM devices AS d JOIN records AS r ON r.device = d.id
WHERE NOT EXISTS (
  SELECT 1 FROM records AS later
  WHERE (later.device, later.operation, later.kind, later.extent0, later.extent1, later.extent2, later.extent3)
      = (r.device, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3)
    AND (later.complete, later.created_us, later.id) > (r.complete, r.created_us, r.id));
COMMIT;
