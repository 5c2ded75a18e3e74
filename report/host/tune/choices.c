/* SPDX-License-Identifier: MIT */
/* What there is to try. */
#include <string.h>

#include "report/host/tune/tune.h"

static bool
has(const struct surface_analysis *surface, const char *key, const char *text)
{
	return strstr(vpd_stream_get(surface->stream, key, ""), text) != NULL;
}

static bool
is_on_framebuffer(const struct surface_analysis *surface)
{
	return has(surface, VPD_KEY_PLATFORM, "fbdev") ||
	       vpd_stream_get(surface->stream,
			      VPD_KEY_ENV_PREFIX "FB_MULTI_BUFFER", NULL);
}

static bool
is_qt(const struct surface_analysis *surface)
{
	return has(surface, VPD_KEY_TOOLKIT, "Qt");
}

static bool
is_qt_with_render_thread(const struct surface_analysis *surface)
{
	return is_qt(surface) && surface->traits.has_gui_thread;
}

static bool
is_qt_on_one_thread(const struct surface_analysis *surface)
{
	return is_qt(surface) && !surface->traits.has_gui_thread;
}

static bool
is_qt_off_wayland(const struct surface_analysis *surface)
{
	return is_qt(surface) && !has(surface, VPD_KEY_PLATFORM, "wayland");
}

static bool
is_qt_on_kms(const struct surface_analysis *surface)
{
	return is_qt(surface) && has(surface, VPD_KEY_PLATFORM, "gbm");
}

static bool
is_sdl_on_kms(const struct surface_analysis *surface)
{
	return has(surface, VPD_KEY_TOOLKIT, "SDL") &&
	       has(surface, VPD_KEY_PLATFORM, "gbm");
}

/*
 * Only what changes timing and leaves the picture alone, which no recording
 * shows. So Mesa has no row: ETNA_MESA_DEBUG's switches may draw wrongly, and
 * mesa_glthread needs a capability that etnaviv lacks.
 */
static const struct {
	bool (*applies)(const struct surface_analysis *surface);
	const char *name;
	const char *values[2];
} usual_variables[] = {
	{ is_on_framebuffer, "FB_MULTI_BUFFER", { "2", "3" } },
	{ is_qt_with_render_thread, "QSG_RENDER_LOOP", { "basic" } },
	{ is_qt_on_one_thread, "QSG_RENDER_LOOP", { "threaded" } },
	/* Qt rests for 5 ms before each frame, unless a compositor paces it. */
	{ is_qt_off_wayland, "QT_QPA_UPDATE_IDLE_TIME", { "0" } },
	{ is_qt_on_kms, "QT_QPA_EGLFS_KMS_ATOMIC", { "1" } },
	{ is_sdl_on_kms, "SDL_VIDEO_DOUBLE_BUFFER", { "1" } },
};

void
tuning_add_usual_variables(struct tuning *tuning,
			   const struct analysis *analysis)
{
	const struct surface_analysis *surface = &analysis->surfaces[0];

	for (size_t i = 0; i < ARRAY_LENGTH(usual_variables); i++) {
		const char *const *values = usual_variables[i].values;
		struct variable variable = { .name = usual_variables[i].name,
					     .value_count = 1 };
		const char *present = surface_variable(surface, variable.name);

		if (!usual_variables[i].applies(surface))
			continue;
		for (size_t at = 0; at < 2 && values[at]; at++) {
			if (!present || strcmp(values[at], present) != 0)
				variable.values[variable.value_count++] =
					values[at];
		}
		if (variable.value_count > 1)
			tuning->variables[tuning->variable_count++] = variable;
	}
}

const char *
surface_variable(const struct surface_analysis *surface, const char *name)
{
	struct words key = { 0 };

	words_add(&key, VPD_KEY_ENV_PREFIX "%s", name);
	return vpd_stream_get(surface->stream, key.text, NULL);
}

static struct choice *
add_choice(struct tuning *tuning)
{
	struct choice *choice = &tuning->choices[tuning->choice_count++];

	choice->number = tuning->choice_count;
	return choice;
}

bool
tuning_make_choices(struct tuning *tuning)
{
	size_t count = 1;

	for (size_t i = 0; i < tuning->variable_count; i++) {
		count *= tuning->variables[i].value_count;
		if (count > TUNE_MAX_CHOICES)
			return false;
	}
	if (count == 1)
		add_choice(tuning);
	for (size_t combination = 0; combination < count; combination++) {
		struct choice *choice = add_choice(tuning);
		size_t rest = combination;

		for (size_t i = tuning->variable_count; i-- > 0;) {
			const struct variable *variable = &tuning->variables[i];

			choice->values[i] =
				variable->values[rest % variable->value_count];
			choice->departures += rest % variable->value_count > 0;
			rest /= variable->value_count;
		}
	}
	return true;
}

bool
choice_is_present(const struct choice *choice)
{
	for (size_t i = 0; i < TUNE_MAX_VARIABLES; i++) {
		if (choice->values[i])
			return false;
	}
	return true;
}
