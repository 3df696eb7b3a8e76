#include "recording.h"

#include <unistd.h>

struct recording *recording_new(void)
{
	struct recording *recording = mem_new(1, sizeof *recording);

	file_events_init(&recording->events);
	keyset_init(&recording->cgroups, sizeof(uint64_t), sizeof(struct recorded_cgroup));
	return recording;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	char *texts[] = { recording->host,          recording->release, recording->arch,
			  recording->cpu_model,     recording->cpu_id,  recording->command,
			  recording->machine.anchor };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	vec_each (fd, &recording->fds)
		close(*fd);
	vec_deinit(&recording->fds);
	file_events_deinit(&recording->events);
	record_chunks_deinit(&recording->chunks);
	vec_each (mapping, &recording->machine.kernel_mappings)
		free(mapping->module);
	vec_deinit(&recording->machine.kernel_mappings);
	intern_deinit(&recording->build_id_paths);
	vec_deinit(&recording->build_ids);
	for (uint32_t i = 0; i < recording->cgroups.count; i++)
		free(((struct recorded_cgroup *)keyset_item(&recording->cgroups, i))->path);
	keyset_deinit(&recording->cgroups);
	strlist_deinit(&recording->warnings);
	free(recording);
}

const struct recorded_build_id *recording_find_build_id(const struct recording *recording,
							const char *path)
{
	uint32_t index = intern_find(&recording->build_id_paths, path);

	return index == INTERN_NONE ? NULL : &recording->build_ids.items[index];
}

const char *recording_find_cgroup(const struct recording *recording, uint64_t id)
{
	uint32_t index = keyset_find(&recording->cgroups, &id);

	return index == KEYSET_NONE
		       ? NULL
		       : ((struct recorded_cgroup *)keyset_item(&recording->cgroups, index))->path;
}
