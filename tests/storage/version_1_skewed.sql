BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE promptsweep_candidates (
	study INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	content TEXT NOT NULL, 
	trial INTEGER, 
	stop INTEGER, 
	published BOOLEAN NOT NULL, 
	PRIMARY KEY (study, number)
);
INSERT INTO "promptsweep_candidates" VALUES(1,0,'{"order":[0,1,2,3,4,5,6,7,8,9,10,11],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',0,96,1);
INSERT INTO "promptsweep_candidates" VALUES(1,1,'{"order":[11,5,7,0,4,3,10,2,9,8,6,1],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',1,96,1);
INSERT INTO "promptsweep_candidates" VALUES(1,2,'{"order":[5,11,7,2,4,9,1,3,0,6,8,10],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',2,96,1);
CREATE TABLE promptsweep_evaluations (
	study INTEGER NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	inputs VARCHAR(64) NOT NULL, 
	rows JSON NOT NULL, 
	labels JSON NOT NULL, 
	PRIMARY KEY (study, digest)
);
CREATE TABLE promptsweep_meta (
	format_version INTEGER NOT NULL, 
	PRIMARY KEY (format_version)
);
INSERT INTO "promptsweep_meta" VALUES(1);
CREATE TABLE promptsweep_studies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR(512) NOT NULL, 
	"plan" TEXT NOT NULL, 
	setup TEXT, 
	host TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	settled BOOLEAN NOT NULL, 
	evaluation VARCHAR(64), 
	announced INTEGER NOT NULL, 
	publisher TEXT, 
	publisher_deadline DOUBLE NOT NULL, 
	UNIQUE (name)
);
INSERT INTO "promptsweep_studies" VALUES(1,'toy','{"settings":{"model":"standin","dtype":"auto","endpoint":null,"backend":"tests.standin:StandIn","label_column":"label","shots_per_class":null,"fit_examples":false,"example_sets":1,"retrieval":null,"templates":["Review: {text}\nSentiment: {label}"],"separator":"\n\n","label_words":[],"instructions":[""],"format":"auto","orderings":3,"propose":{"templates":0,"label_words":0},"trials":null,"sampler":"random","edits":null,"probes":96,"generation":{"temperature":1.0,"top_k":50,"no_repeat_ngrams":[],"min_words":1},"objective":"scaled_information","calibration":"adaptive","class_prior":null,"consensus":null,"racing":false,"top_k":1,"seed":1},"task":"toy","classes":["class a","class b"],"examples":[{"fields":{"text":"a 0"},"label":"class a"},{"fields":{"text":"b 1"},"label":"class b"},{"fields":{"text":"a 2"},"label":"class a"},{"fields":{"text":"b 3"},"label":"class b"},{"fields":{"text":"a 4"},"label":"class a"},{"fields":{"text":"b 5"},"label":"class b"},{"fields":{"text":"a 6"},"label":"class a"},{"fields":{"text":"b 7"},"label":"class b"},{"fields":{"text":"a 8"},"label":"class a"},{"fields":{"text":"b 9"},"label":"class b"},{"fields":{"text":"a 10"},"label":"class a"},{"fields":{"text":"b 11"},"label":"class b"}],"example_sets":[[0,1,2,3,4,5,6,7,8,9,10,11]],"unlabelled":[{"text":"a 100"},{"text":"a 101"},{"text":"a 102"},{"text":"a 103"},{"text":"a 104"},{"text":"a 105"},{"text":"a 106"},{"text":"b 107"},{"text":"a 108"},{"text":"a 109"},{"text":"a 110"},{"text":"a 111"},{"text":"a 112"},{"text":"a 113"},{"text":"a 114"},{"text":"b 115"},{"text":"a 116"},{"text":"a 117"},{"text":"a 118"},{"text":"a 119"},{"text":"a 120"},{"text":"a 121"},{"text":"a 122"},{"text":"b 123"},{"text":"a 124"},{"text":"a 125"},{"text":"a 126"},{"text":"a 127"},{"text":"a 128"},{"text":"a 129"},{"text":"a 130"},{"text":"b 131"},{"text":"a 132"},{"text":"a 133"},{"text":"a 134"},{"text":"a 135"},{"text":"a 136"},{"text":"a 137"},{"text":"a 138"},{"text":"b 139"},{"text":"a 140"},{"text":"a 141"},{"text":"a 142"},{"text":"a 143"},{"text":"a 144"},{"text":"a 145"},{"text":"a 146"},{"text":"b 147"},{"text":"a 148"},{"text":"a 149"},{"text":"a 150"},{"text":"a 151"},{"text":"a 152"},{"text":"a 153"},{"text":"a 154"},{"text":"b 155"},{"text":"a 156"},{"text":"a 157"},{"text":"a 158"},{"text":"a 159"},{"text":"a 160"},{"text":"a 161"},{"text":"a 162"},{"text":"b 163"},{"text":"a 164"},{"text":"a 165"},{"text":"a 166"},{"text":"a 167"},{"text":"a 168"},{"text":"a 169"},{"text":"a 170"},{"text":"b 171"},{"text":"a 172"},{"text":"a 173"},{"text":"a 174"},{"text":"a 175"},{"text":"a 176"},{"text":"a 177"},{"text":"a 178"},{"text":"b 179"},{"text":"a 180"},{"text":"a 181"},{"text":"a 182"},{"text":"a 183"},{"text":"a 184"},{"text":"a 185"},{"text":"a 186"},{"text":"b 187"},{"text":"a 188"},{"text":"a 189"},{"text":"a 190"},{"text":"a 191"},{"text":"a 192"},{"text":"a 193"},{"text":"a 194"},{"text":"b 195"}],"tuning":[],"role":"search","origin":{"examples":"46fba5dacb1fb92c0b38c493","unlabelled":"88033f3de12e71de598c4e0e","model":"standin"},"notes":[]}','{"identity":"stand-in","dtype":"float32","probes":[{"text":"a 100"},{"text":"a 101"},{"text":"a 102"},{"text":"a 103"},{"text":"a 104"},{"text":"a 105"},{"text":"a 106"},{"text":"b 107"},{"text":"a 108"},{"text":"a 109"},{"text":"a 110"},{"text":"a 111"},{"text":"a 112"},{"text":"a 113"},{"text":"a 114"},{"text":"b 115"},{"text":"a 116"},{"text":"a 117"},{"text":"a 118"},{"text":"a 119"},{"text":"a 120"},{"text":"a 121"},{"text":"a 122"},{"text":"b 123"},{"text":"a 124"},{"text":"a 125"},{"text":"a 126"},{"text":"a 127"},{"text":"a 128"},{"text":"a 129"},{"text":"a 130"},{"text":"b 131"},{"text":"a 132"},{"text":"a 133"},{"text":"a 134"},{"text":"a 135"},{"text":"a 136"},{"text":"a 137"},{"text":"a 138"},{"text":"b 139"},{"text":"a 140"},{"text":"a 141"},{"text":"a 142"},{"text":"a 143"},{"text":"a 144"},{"text":"a 145"},{"text":"a 146"},{"text":"b 147"},{"text":"a 148"},{"text":"a 149"},{"text":"a 150"},{"text":"a 151"},{"text":"a 152"},{"text":"a 153"},{"text":"a 154"},{"text":"b 155"},{"text":"a 156"},{"text":"a 157"},{"text":"a 158"},{"text":"a 159"},{"text":"a 160"},{"text":"a 161"},{"text":"a 162"},{"text":"b 163"},{"text":"a 164"},{"text":"a 165"},{"text":"a 166"},{"text":"a 167"},{"text":"a 168"},{"text":"a 169"},{"text":"a 170"},{"text":"b 171"},{"text":"a 172"},{"text":"a 173"},{"text":"a 174"},{"text":"a 175"},{"text":"a 176"},{"text":"a 177"},{"text":"a 178"},{"text":"b 179"},{"text":"a 180"},{"text":"a 181"},{"text":"a 182"},{"text":"a 183"},{"text":"a 184"},{"text":"a 185"},{"text":"a 186"},{"text":"b 187"},{"text":"a 188"},{"text":"a 189"},{"text":"a 190"},{"text":"a 191"},{"text":"a 192"},{"text":"a 193"},{"text":"a 194"},{"text":"b 195"}],"formats":["plain"],"label_words":[["class a","class b"]],"label_checks":[],"anchors":[{"label":0,"place":[1.039434179137441,-1.039434179137442]},{"label":0,"place":[2.9882804987894915,-2.9882804987894915]},{"label":1,"place":[-3.4303657299668715,3.4303657299668715]},{"label":0,"place":[-1.1574326158042056,1.1574326158042054]},{"label":0,"place":[-1.1005537660587,1.1005537660587]},{"label":1,"place":[-3.462266597438342,3.4622665974383415]},{"label":0,"place":[-1.8547813197683551,1.8547813197683551]},{"label":1,"place":[-1.914847077256431,1.9148470772564306]},{"label":1,"place":[-3.1389126742886453,3.138912674288645]},{"label":0,"place":[1.5099277166148974,-1.5099277166148968]},{"label":1,"place":[-3.4023008797955927,3.4023008797955936]},{"label":1,"place":[-4.011663647437344,4.011663647437344]}],"paraphrases":{},"notes":[]}','vm',2,1,NULL,2,'4026531836-08910e0c07cd4571b31ae1e56250c8a1',1.79907305617901587483e+09);
CREATE TABLE promptsweep_tasks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	study INTEGER NOT NULL, 
	inputs VARCHAR(64) NOT NULL, 
	number INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	stop INTEGER NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	owner TEXT, 
	deadline DOUBLE NOT NULL, 
	leases INTEGER NOT NULL, 
	errors INTEGER NOT NULL, 
	error TEXT, 
	scores BLOB, 
	usage JSON, 
	content_key VARCHAR(64), 
	finished DOUBLE, 
	UNIQUE (study, inputs, number, start)
);
INSERT INTO "promptsweep_tasks" VALUES(1,1,'setup',0,0,0,'done','4026531836-08910e0c07cd4571b31ae1e56250c8a1',1.79907310520601773258e+09,1,0,NULL,NULL,'{"rows": 44}',NULL,1.79907304526600551604e+09);
INSERT INTO "promptsweep_tasks" VALUES(2,1,'probes',0,0,96,'done','4026531836-08910e0c07cd4571b31ae1e56250c8a1',1.79907310531400346752e+09,1,0,NULL,X'41AC22BE5E8F3DC0F91143BE800723C0211B9ABE35D3E6BF18E808BFD13A92BF65D638BF18A65EBF5CC921BE107B3EC0D7A407C0173978BE97F821C047B044BE244219BFBF7484BF61AC00BE5CA571C00EA698BF222D02BF48CBA6BEE578D9BF70542ABE922436C0E3BE10BEF79853C0859061BE59C211C08FBF25C0360B3FBEE6A201BF7A2F99BF9A382DBF0CCF6CBF931E3FBF078E57BFB32C8BBE3115F9BF5A26DFBD27399AC0F81E5CBFD7093BBFB77113BE39BA4FC0BFC903C0330081BE3071E8BF55AD98BE95BE5BBECDAD14C06805CBBE9BE8BABF7E3679BEBB3D07C0E40DA7BE3B37D9BF0E6C56BE867C17C052F700BF40DB99BFD70282C0E41AF4BD3605F5BE3B9AA0BFBDDB6ABE43630DC0A3BE94BE7E06EDBF16E522BEE4543DC05CF753BFEE6C42BFB41704BE22EC69C04A8897BF694F03BFC0BE0BC0928A6EBEB0A30BBEB3A95BC05A05FABE5BED9DBF32A195BEF6F9EBBFF94714BF356788BFEEB8D5BEA275B3BFBB1912BEBB9F51C092F7B3BE583DCDBF52A354C07A0C10BE6FED73BE286D09C0CDB4F1BDEC0184C0E0ECC1BEEBBBC1BF0B3C47BF16EA4EBFCC4B14BE078E4EC086BD40BF89C855BFBD7183BE2DF501C0E45748BFE1C64DBF3F4A5CBE166614C02C7C1EBF218480BF22B7DABE4E2DB0BFF6FFB1BE7BF9CEBFFD4C35BE5AE62CC042941BBEAE5A45C09AD807BF893593BFECC743BFC98552BF10436ABE87A80DC00B2FD6BD1D9DAFC04835A0BE1630E0BF75C93FBEA23C25C01B0C39BFE3675EBF4C0965BFC77333BF583A02BFF89898BFF00887C0EA58EEBDE749A1BF1DC3F3BEB2B7A6BF3125EABE7E29F3BDE4C782C0D48B5ABF2B6E3CBF2C7309BE13795FC010BB26C05DA23DBE5D6DFEBD4C4275C0F68E2DC01B7634BE5B0123BEE3373DC03374CABE0052BBBF56FAE7BEF7FCA7BFC12992BE6025F0BF3EE1D3BE62B3B4BF4F7104BF9B6E96BFA906CFBE2B0DB8BFC17665C0BF4406BE949B6EBE46B70BC0689FC3BF2485BFBEF32808BE29D561C0F4172DBE0CAD33C0EF2D92BE4020F0BF6FA188BEA087FCBFFA72D8BE08A7B1BF7FF394BF7FFD05BF','{"rows": 96}',NULL,1.79907304534200572967e+09);
INSERT INTO "promptsweep_tasks" VALUES(3,1,'probes',1,0,96,'done','4026531836-08910e0c07cd4571b31ae1e56250c8a1',1.79907310535701274868e+09,1,0,NULL,X'D78BF0BD3A0585C0BC4BDCBE6729AFBFEE5F0FBE47A955C050EFFCBEC6679CBFA3CFE1BD03E995C0344C05BEEB6967C0714A3ABEFE2029C0A0083BC0F12C25BEBDCBD9BD9A38A5C0EFB69FBE8CB5E0BF2CFAE7BD48B98DC02BA54CBEE6071DC04CB451BE6B181AC0DE1005BE73E367C0C84C03BFDC8A97BFFDEB00C024DD84BE2CFC07BEE22862C04EAF37BFD2FD5FBFB65F46BE9BE320C0EDF093BEA6FCEDBFD19CF7BD2E9B7EC0B3BB6BBE41FE0CC04DD038BE63382AC06BC209C0D62373BE5EEADFBEC5E0ACBF7A85C4BE6DBCBFBFC398FEBD1A0B75C055E422BEAA553DC0763696BE7C4AEBBF088543BEC5BB22C0797223BF13E979BF52B167C0492905BE48F3CFBD047ED2C069B443BEB39C22C0BF6E83BF29971ABF552D89BEAEC7FBBF9655FEBD9E6075C0158DAABE72D4D5BF5AFDEABD26628AC0619169C08C4204BEEF3F5FBE0DE712C0C423BCBE2B57C6BFA6FD4CBF7F1D49BFA82A15BFB2AF87BF392624BE8F0E3CC09C99E5BD63A290C0996524BEF7CE3BC0D60340C0D95620BEED5084BEB65101C0681915BF9ABD87BF9E9A30BEC8AE30C0CD26ECBD192F89C07BAA90BEAAFFF1BF55C3F2BDC21C83C0B3ACD3BE0AD7B4BF111569C0A27D04BE669F89BE282CFBBFC17DFFBDF8EA73C0318DDEBD81479BC0F2001BBE5E0846C076CCEFBDE0B085C06C1033BED5AB2EC042F481BE111103C0D211F4BFDE058FBE8C3D56BEB19517C00F38DDBD18C49DC03F3536BF23BB61BFC80605BE32F867C0E99F20BE97B53FC0375406BE325865C01BA8FFBD3FB673C063463BC098EE24BE425622BE47E83DC05A6685BE278900C0EC5307BE726763C0532B25BE3A0A3BC0DDE3DABD8AA4A2C0C36623BE49D03CC0C2A38EBF55E70CBF81BEA1C0F34ADBBDF6FCFEBD638C74C09EFBDCBE4FB9AEBF703AECBE6283A5BFD27266BE7A6B0FC0BE4D36BE521F2CC06E4C28BEE50538C089799CBEB632E4BF29F7DCBF8A50A3BEB5DC39BE8A7129C04F2048BEF5C81FC01FCB04BE7D7368C00A4C5CBE2B6514C0FA39D3BD51B4BBC0FB7741BE811824C0C0495EBE686213C0EDB3DBC07529CFBD','{"rows": 96}',NULL,1.79907304541201138502e+09);
INSERT INTO "promptsweep_tasks" VALUES(4,1,'probes',2,0,96,'done','4026531836-08910e0c07cd4571b31ae1e56250c8a1',1.7990731054489855766e+09,1,0,NULL,X'E736CDBE4B55B9BFD52E17BFEE1386BF6F70E7BF898F99BE99F9BCBFE132C8BEB3F4B5BF960AD2BE42640BBE1A155CC0AD7DE8BE8EAFA7BFC66A75C0A24DFEBD21A3D5BFEAC0AABE326B8EBE61D7F4BFABAB81BFFBEC1CBF40E980BFE8F21DBF2D1894BE82CDEDBF31119DBF4FA9FBBEEA8C1EC017204ABEEE660EC024A368BE0BE110BF17388BBF64492EBE46A432C01C3DF8BE0BDF9EBFF7B476C0C64DFDBDA9C746BF3C624FBF009364BE624E10C0A626EABFDD3097BE7C09FDBF544388BEA0F4F6BF1FC98CBE284A24BFECBB78BFDDA300C02C4185BE8BC1A4BF668DEDBE742B00C056E985BE772638BF9E725FBF074D69BFC0FD2FBF0B1C30C0EB4B31BE912F9BBE8A9EE5BF43416DBFA5DF2CBFECDAF0BE1AE5A2BFFC98B8BE8B45C9BFA5FC8DBE7865F5BF303C7DBE4BA205C092AC7ABEE0A606C0F6E5BDBF0EF5C6BE7D638DBF94560EBF0D03E1BE8632ACBF0E5D4EBF33C547BF26B123BEBB843CC07E3087BFFDC815BFFB4717BF160086BF51690EBF47538DBF717072BFD7E928BFEB62D5BF8D04ABBED87082BFF9E51BBFE51108BF610093BF68641DBEC74343C025FF0EC0905A67BEF3AC6ABE74780DC007EB7EBF0BEF1FBFB3A75DC04C7A0ABED16616BED5BF4BC000662BBE4B2D35C0AD8CE0BF8FDD9FBECC6B34BF86DD63BF326104BF2B7E96BFE832A3BE7115DDBFF64396BF879D04BFF80D20BE485240C099D745BF6D5B50BF6002CABF03B9B7BE73F1CDBEC5D0B8BFF0068FBFBE760CBF139670BF0D502ABF4B39A8BE1C12D8BF5A5E05BFFB8A95BFFFE30EBF76E98CBFDD12EDBE6D07A5BFAEA55DBE33B513C043C539C0817726BE6E8787BE9E0EFEBF428BE8BE90A7A7BFE12D01C0348284BEE8059ABFECCC00BF11E53DC05A5922BE729869BF86C12FBFCF67E5BFEB609BBE1A369CBF604FFDBE653451BF090845BF522DABBE4B3CD5BF6E6877BE4FFA07C079FB0AC0E14970BE1F5886BF9FD816BFA833AABEBF29D6BFDC3054BF493742BF67FB73BF08C327BF67AE32BFA8F965BF89FDAABFF5F9E2BE531E51BF161D45BF1CB4B3BFB15BD5BE5598C4BFC24CBEBE','{"rows": 96}',NULL,1.79907304549899554248e+09);
CREATE TABLE promptsweep_workers (
	id VARCHAR(64) NOT NULL, 
	host TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	deadline DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'toy');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_system_attributes" VALUES(1,1,'study:metric_names','["scaled_information"]');
INSERT INTO "study_system_attributes" VALUES(2,1,'dashboard:note_str:0','"## promptsweep\n\nBest prompt: trial 1\n\n```\nReview: b 11\nSentiment: class b\n\nReview: b 5\nSentiment: class b\n\nReview: b 7\nSentiment: class b\n\nReview: a 0\nSentiment: class a\n\nReview: a 4\nSentiment: class a\n\nReview: b 3\nSentiment: class b\n\nReview: a 10\nSentiment: class a\n\nReview: a 2\nSentiment: class a\n\nReview: b 9\nSentiment: class b\n\nReview: a 8\nSentiment: class a\n\nReview: a 6\nSentiment: class a\n\nReview: b 1\nSentiment: class b\n\nReview: {text}\nSentiment:\n```\n"');
INSERT INTO "study_system_attributes" VALUES(3,1,'dashboard:note_ver','2');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'model','"standin"');
INSERT INTO "study_user_attributes" VALUES(2,1,'promptsweep_format_version','1');
INSERT INTO "study_user_attributes" VALUES(3,1,'best_trial','1');
INSERT INTO "study_user_attributes" VALUES(4,1,'best_prompt','"Review: b 11\nSentiment: class b\n\nReview: b 5\nSentiment: class b\n\nReview: b 7\nSentiment: class b\n\nReview: a 0\nSentiment: class a\n\nReview: a 4\nSentiment: class a\n\nReview: b 3\nSentiment: class b\n\nReview: a 10\nSentiment: class a\n\nReview: a 2\nSentiment: class a\n\nReview: b 9\nSentiment: class b\n\nReview: a 8\nSentiment: class a\n\nReview: a 6\nSentiment: class a\n\nReview: b 1\nSentiment: class b\n\nReview: {text}\nSentiment:"');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(2,1,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(3,1,'ordering',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3 4 5 6 7 8 9 10 11", "11 5 7 0 4 3 10 2 9 8 6 1", "5 11 7 2 4 9 1 3 0 6 8 10"]}}');
INSERT INTO "trial_params" VALUES(4,2,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(5,2,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(6,2,'ordering',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3 4 5 6 7 8 9 10 11", "11 5 7 0 4 3 10 2 9 8 6 1", "5 11 7 2 4 9 1 3 0 6 8 10"]}}');
INSERT INTO "trial_params" VALUES(7,3,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(8,3,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(9,3,'ordering',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3 4 5 6 7 8 9 10 11", "11 5 7 0 4 3 10 2 9 8 6 1", "5 11 7 2 4 9 1 3 0 6 8 10"]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'candidate','0');
INSERT INTO "trial_user_attributes" VALUES(2,1,'examples','"0 1 2 3 4 5 6 7 8 9 10 11"');
INSERT INTO "trial_user_attributes" VALUES(3,1,'global_entropy','0.5382674532283414');
INSERT INTO "trial_user_attributes" VALUES(4,1,'local_entropy','0.428840819170911');
INSERT INTO "trial_user_attributes" VALUES(5,1,'label_mass','0.9048374186776348');
INSERT INTO "trial_user_attributes" VALUES(6,1,'probes','96');
INSERT INTO "trial_user_attributes" VALUES(7,2,'candidate','1');
INSERT INTO "trial_user_attributes" VALUES(8,2,'examples','"11 5 7 0 4 3 10 2 9 8 6 1"');
INSERT INTO "trial_user_attributes" VALUES(9,2,'global_entropy','0.4333988732907457');
INSERT INTO "trial_user_attributes" VALUES(10,2,'local_entropy','0.30210694396155197');
INSERT INTO "trial_user_attributes" VALUES(11,2,'label_mass','0.9048374176659216');
INSERT INTO "trial_user_attributes" VALUES(12,2,'probes','96');
INSERT INTO "trial_user_attributes" VALUES(13,3,'candidate','2');
INSERT INTO "trial_user_attributes" VALUES(14,3,'examples','"5 11 7 2 4 9 1 3 0 6 8 10"');
INSERT INTO "trial_user_attributes" VALUES(15,3,'global_entropy','0.6911927820032008');
INSERT INTO "trial_user_attributes" VALUES(16,3,'local_entropy','0.5171711946163722');
INSERT INTO "trial_user_attributes" VALUES(17,3,'label_mass','0.9048374182443455');
INSERT INTO "trial_user_attributes" VALUES(18,3,'probes','96');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,3.72626788446682399857e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,3.46996777953416823958e-01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,4.06988943467794961339e-01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-04 14:30:45.677751','2027-01-04 14:30:45.677751');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-04 14:30:45.826509','2027-01-04 14:30:45.826509');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2027-01-04 14:30:45.919197','2027-01-04 14:30:45.919197');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
CREATE INDEX promptsweep_unpublished ON promptsweep_candidates (study, published, trial);
CREATE INDEX ix_promptsweep_tasks_content_key ON promptsweep_tasks (content_key);
CREATE INDEX promptsweep_queue ON promptsweep_tasks (state, study, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('promptsweep_studies',1);
INSERT INTO "sqlite_sequence" VALUES('promptsweep_tasks',4);
COMMIT;
